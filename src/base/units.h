// Quantities as people read them. Time is nanoseconds everywhere until it is printed.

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
Label signed_percent_label(double fraction);
Label bytes_label(double bytes);

// "1 pass", "2 passes".
Label count_label(double count, const char *singular);

// The same as arguments of a printf. Each text lasts to the end of its statement.
#define FORMATTED(...) (label_printf(__VA_ARGS__).text)
#define NUMBER(value) (number_label((double)(value)).text)
#define DURATION(ns) (duration_label((double)(ns)).text)
#define PERCENT(fraction) (percent_label(fraction).text)
#define BYTES(bytes) (bytes_label((double)(bytes)).text)
#define COUNTED(count, singular) (count_label((double)(count), singular).text)
