// What samples show, in words.
#pragma once

#include "profile/groups.h"

// "elementwise (add_kernel) 70%, interpreter 25%", or "" without samples.
Label mix_label(SampleMix mix);

// "sgemm 48x384 -> 1536", or "attention" for one of its tiles.
Label op_bin_label(const Bin *bin);
