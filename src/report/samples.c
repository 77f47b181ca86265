#include "report/samples.h"

Label mix_label(SampleMix mix) {
    Label label = {""};
    for (size_t rank = 0; rank < mix.count; rank++)
        label = label_printf("%s%s%s%s %.0f%%", label.text, rank ? ", " : "",
                             wall_class_name(mix.classes[rank]),
                             !rank && mix.function ? FORMATTED(" (%.28s)", mix.function) : "",
                             100 * mix.shares[rank]);
    return label;
}

Label op_bin_label(const Bin *bin) {
    return bin->wall_class == bin->op->op_class ? op_brief_label(bin->op) : (Label){"attention"};
}
