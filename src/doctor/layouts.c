// Reorders that need not be there.
#include "doctor/checks.h"
#include "profile/reorders.h"

void check_weights_repacked(Exam *exam) {
    const Structure *structure = exam->profile->main;
    // Within one pass, or one run over the layers, packing each weight once is normal.
    bool passes_repeat = structure_passes(structure) >= 2;
    if (exam->usage->trains ||
        (!passes_repeat && structure->main->outline->basis != BASIS_LAYERS_ONLY))
        return;
    Suspects packs = {0};
    for (size_t id = 0; id < trace_op_count(exam->trace); id++) {
        bool recurs = trace_op_logged(exam->trace, id).calls >= (passes_repeat ? 2 : 3);
        if (exam->profile->purposes[id] == REORDER_WEIGHTS &&
            trace_op(exam->trace, id)->op_kind == KIND_REORDER && recurs)
            suspects_add(&packs, trace_op(exam->trace, id), exam_steady(exam, id));
    }
    if (!exam_blame(exam, passes_repeat ? SEVERITY_WARNING : SEVERITY_NOTE, &packs, exam->steady,
                    REORDER_PCT,
                    passes_repeat ? "packs weights, again on every pass"
                                  : "packs weights, for every layer"))
        return;
    exam_cite_suspects(exam, &packs);
    if (!passes_repeat)
        CITE(exam, "this is normal if the log is one pass, which it cannot tell: give --layers N");
    if (exam_is_pytorch(exam))
        ADVISE(exam, "Eager PyTorch packs the weights on each call. For inference, "
                     "freezing packs them once: run torch.compile(model) under "
                     "torch.no_grad(), with\n  TORCHINDUCTOR_FREEZING=1");
}

typedef struct {
    const char *tags[2];
    const char *types[2];
    double elements;
} Conversion;

// Layouts change all through a CNN. A transpose or a cast is undone only by one of the same size.
static Conversion conversion_of(const Exam *exam, const Op *op, bool backwards) {
    const Tensor *from = backwards ? op->tensors->dst : op->tensors->src;
    const Tensor *to = backwards ? op->tensors->src : op->tensors->dst;
    if (exam->profile->purposes[op->id] == REORDER_LAYOUT)
        return (Conversion){{from->tag, to->tag}, {NULL, NULL}, 0};
    return from->type == to->type
               ? (Conversion){{from->tag, to->tag}, {NULL, NULL}, op->problem.src}
               : (Conversion){{NULL, NULL}, {from->type, to->type}, op->problem.src};
}

static bool converts_activations(const Exam *exam, const Op *op) {
    ReorderPurpose purpose = exam->profile->purposes[op->id];
    return purpose != REORDER_NOT && purpose != REORDER_WEIGHTS && op->op_kind == KIND_REORDER &&
           exam_steady(exam, op->id).calls &&
           (op->tensors->src->tag != op->tensors->dst->tag ||
            op->tensors->src->type != op->tensors->dst->type);
}

void check_layout_ping_pong(Exam *exam) {
    AUTO(interner_free) Interner routes = {0};
    Suspects trips = {0};
    Suspects one_way = {0};
    for (int routes_known = 0; routes_known < 2; routes_known++) {
        FOR_EACH_OP (op, exam->trace) {
            if (!converts_activations(exam, op))
                continue;
            Conversion route = conversion_of(exam, op, routes_known);
            if (!routes_known)
                interner_add(&routes, KEY_OF(route));
            else if (interner_find(&routes, KEY_OF(route)) != NOT_INTERNED)
                suspects_add(&trips, op, exam_steady(exam, op->id));
            else if (exam->contents->has[CLASS_CONVOLUTION] &&
                     exam->profile->purposes[op->id] == REORDER_LAYOUT)
                suspects_add(&one_way, op, exam_steady(exam, op->id));
        }
    }
    bool returns = trips.all.ns >= one_way.all.ns;
    trips = returns ? trips : one_way;
    // One conversion on the way into a model and one on the way out are no ping-pong, unless they
    // cost much.
    double passes = profile_steady_passes(exam->profile);
    double convolutions = 0;
    for (size_t id = 0; id < trace_op_count(exam->trace); id++) {
        if (trace_op(exam->trace, id)->op_class == CLASS_CONVOLUTION)
            convolutions += (double)exam_steady(exam, id).calls;
    }
    bool before_each = !returns && (double)trips.all.calls >= fmax(6, 0.75 * convolutions);
    bool is_costly = returns && whole_share(exam->steady, trips.all.ns) >= SHARE(MOVEMENT_PCT);
    const Op *worst = trips.items[0].op;
    bool casts = worst && worst->tensors->src->tag == worst->tensors->dst->tag;
    if (!worst ||
        (!before_each && !is_costly &&
         (double)trips.all.calls < (isnan(passes) ? 6 : 4 * passes)) ||
        !exam_blame(exam, SEVERITY_WARNING, &trips, exam->steady, REORDER_PCT,
                    casts     ? "casts activations to a type and back"
                    : returns ? "moves activations into a layout and back"
                              : "moves activations into another layout, again and again"))
        return;
    exam_cite_suspects(exam, &trips);
    if (casts)
        ADVISE(exam, "Keep activations in one type from op to op. With the oneDNN API, a primitive "
                     "can write the type that the next one reads.");
    else if (exam->profile->purposes[worst->id] == REORDER_TRANSPOSE)
        ADVISE(exam, "Leave the tensor as it lies: a matmul reads either order, and swapping its "
                     "operands gives the transposed result.");
    else if (exam_is_pytorch(exam) && exam->usage->convolves_sequences)
        ADVISE(exam,
               "These images have one row, as those of a Conv1d do, and PyTorch has no "
               "channels-last format for that. Write each as a Conv2d with a kernel of (1, k), and "
               "convert the model and its input with\n  .to(memory_format=torch.channels_last)");
    else if (exam_is_pytorch(exam))
        ADVISE(exam,
               "Give PyTorch the model and its input in the layout that oneDNN's convolutions work "
               "in:\n  model = model.to(memory_format=torch.channels_last)\n  image = "
               "image.to(memory_format=torch.channels_last)");
}

// Eager PyTorch copies, transposes and casts in its own code, which only samples show.
static void report_sampled_movement(Exam *exam, double logged) {
    const Breakdown *work = exam_sampled(exam);
    const WallRow *top = work ? breakdown_top_row(work, CLASS_MOVEMENT, true) : NULL;
    double ns = work ? work->unlogged[CLASS_MOVEMENT] : 0;
    if (!top || exam->options->wall->scope == SCOPE_ALL || ns <= logged ||
        !(ns >= SHARE(LOST_PCT) * exam_working_ns(exam)))
        return;
    double share = ns / exam_working_ns(exam);
    exam_report(exam, share >= SHARE(MOVEMENT_PCT) ? SEVERITY_WARNING : SEVERITY_NOTE, ns,
                "%s of the time after warm-up copies or converts tensors outside the logged calls",
                stake_label(ns, share).text);
    CITE(exam, "the samples show %s of it in %s", DURATION(top->ns), top->name);
    ADVISE(exam,
           "In PyTorch such copies come from calls like contiguous(), to() and cat(). This "
           "shows which modules make them:\n  %sdnnlens layers LOG",
           structure_has_spans(exam->profile->main)
               ? ""
               : "dnnlens run --modules -o LOG -- YOUR COMMAND && ");
}

void check_data_movement(Exam *exam) {
    Suspects moves = {0};
    FOR_EACH_OP (op, exam->trace) {
        if (op->op_class == CLASS_REORDER || op->op_class == CLASS_MOVEMENT)
            suspects_add(&moves, op, exam_steady(exam, op->id));
    }
    report_sampled_movement(exam, (double)moves.all.ns);
    // A benchmark of reorders has nothing else to do.
    if (exam_warns_of(exam, "weights-repacked layout-ping-pong") ||
        moves.all.calls == exam->usage->steady.calls ||
        (double)moves.all.ns < SHARE(LOST_PCT) * (double)exam->usage->steady_wall)
        return;
    bool recurs = exam->profile->main->main->outline->basis != BASIS_NONE &&
                  exam->profile->main->main->outline->basis != BASIS_SINGLE;
    if (exam_blame(exam, recurs ? SEVERITY_WARNING : SEVERITY_NOTE, &moves, exam->steady,
                   MOVEMENT_PCT, "is in ops that only move or convert data"))
        exam_cite_suspects(exam, &moves);
}
