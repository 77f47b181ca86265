// Why a framework keeps work out of the log, and what shows it. Remedies that only observe come
// before those that change which kernels run, since those measure another program.
#pragma once

#include "doctor/exam.h"

// In place of a class: the log has no call at all.
#define ALL_CLASSES CLASS_COUNT

// Where samples show the class, says where it ran, in place of likely causes. Returns whether they
// do.
bool prove_absence(const Exam *exam, OpClass op_class);

// Adds the likely cause and the remedies. Returns whether the absence is normal for the framework.
bool explain_absence(const Exam *exam, OpClass absent);

#define TO_MKLDNN                                                                                  \
    "torch.utils.mkldnn.to_mkldnn(model.eval()) moves nn.Linear layers into oneDNN, for "          \
    "inference. It raises on nn.TransformerEncoderLayer, and passes over layers of other "         \
    "classes, such as GPT-2's Conv1D."
