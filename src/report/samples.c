#include "report/samples.h"

Label mix_label(SampleMix mix) {
    Label label = {""};
    for (size_t rank = 0; rank < mix.count; rank++) {
        const char *title = wall_class_title(mix.classes[rank]);
        const char *function = rank ? NULL : mix.function;
        label = label_printf("%s%s%s %.0f%%", label.text, rank ? ", " : "",
                             !function ? title
                             : string_starts(function, title)
                                 ? FORMATTED("%.28s", function)
                                 : FORMATTED("%s (%.28s)", title, function),
                             100 * mix.shares[rank]);
    }
    return label;
}

Label op_bin_label(const Bin *bin) {
    return bin->wall_class == bin->op->op_class ? op_brief_label(bin->op) : (Label){"attention"};
}
