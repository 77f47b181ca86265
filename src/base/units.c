#include "base/units.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/slice.h"

Label label_printf(const char *format, ...) {
    Label label;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(label.text, sizeof label.text, format, arguments);
    va_end(arguments);
    if (length >= (int)sizeof label.text) {
        size_t cut = sizeof label.text - sizeof "...";
        while (cut && (label.text[cut] & 0xc0) == 0x80)
            cut--; // not inside a UTF-8 character
        memcpy(label.text + cut, "...", sizeof "...");
    }
    return label;
}

Label number_label(double value) {
    double size = fabs(value);
    if (!isfinite(value))
        return (Label){"-"};
    if (size == 0)
        return (Label){"0"};
    if (size >= 1e12 || size < 1e-6)
        return label_printf("%.2e", value);
    int decimals = 2 - (int)floor(log10(size * 1.0005));
    return label_printf("%.*f", decimals > 0 ? decimals : 0, value);
}

Label duration_label(double ns) {
    if (!isfinite(ns))
        return (Label){"-"};
    if (fabs(ns) >= NS_PER_S)
        return label_printf(fabs(ns) < 10 * NS_PER_S ? "%.3f s" : "%.1f s", ns / NS_PER_S);
    if (ns != 0 && fabs(ns) < 100 * NS_PER_US)
        return label_printf("%s us", NUMBER(ns / NS_PER_US));
    return label_printf("%s ms", NUMBER(ns / NS_PER_MS));
}

// What rounds to zero has no sign.
static double percent_of(double fraction) {
    return fabs(fraction) < 0.0005 ? 0 : 100 * fraction;
}

Label percent_label(double fraction) {
    return isfinite(fraction) ? label_printf("%.1f%%", percent_of(fraction)) : (Label){"-"};
}

Label signed_percent_label(double fraction) {
    return label_printf("%+.1f%%", percent_of(fraction));
}

Label bytes_label(double bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    if (!isfinite(bytes))
        return (Label){"-"};
    int unit = 0;
    for (; bytes >= 1024 && unit < 4; unit++)
        bytes /= 1024;
    return unit ? label_printf("%s %s", NUMBER(bytes), units[unit]) : label_printf("%.0f B", bytes);
}

Label count_label(double count, const char *singular) {
    const char *ending = count == 1 ? "" : slice_ends(slice_of(singular), "s") ? "es" : "s";
    return isnan(count) ? label_printf("an unknown number of %s%s", singular, ending)
                        : label_printf("%.0f %s%s", count, singular, ending);
}
