// Quantities as people read them. Time is nanoseconds everywhere until it is printed.
// The functions return a Label by value, so that `duration_label(ns).text` fits in a printf.
#pragma once

#define NS_PER_US 1e3
#define NS_PER_MS 1e6
#define NS_PER_S 1e9

typedef struct {
    char text[96];
} Label;

__attribute__((format(printf, 1, 2))) Label label_printf(const char *format, ...);

// Three significant digits, or more for a large number. Each of these gives "-" for NAN.
Label number_label(double value);
Label duration_label(double ns);
Label percent_label(double fraction);
Label bytes_label(double bytes);

// "1 pass", "2 passes".
Label count_label(double count, const char *singular);
