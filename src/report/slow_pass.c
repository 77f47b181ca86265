#include "report/layers.h"

#include <sys/param.h>

#include "infer/roles.h"
#include "report/overview.h"
#include "report/samples.h"
#include "report/structure_text.h"

enum { ROWS_SHOWN = 10 };

// Smaller rows are summed for people.
static const double LEAST_SHARE = 0.02;

#define ROWS(COLUMN)                                                                               \
    COLUMN(place, "WHERE", TEXT, ALWAYS,                                                           \
           own.place ? place_name(slow->structure->profile, &own) : "the rest")                    \
    COLUMN(layer, "LAYER", COUNT, ALWAYS, index_or_unknown(own.layer))                             \
    COLUMN(cause, "WHAT", LABEL, ALWAYS, own.place ? cause_label(&own) : (Label){""})              \
    COLUMN(source, "", TEXT, HIDDEN, !own.place ? NULL : own.op ? "logged" : "unlogged")           \
    COLUMN(ms, "THIS ms", MS, 5, own.ns)                                                           \
    COLUMN(usual_ms, "USUAL ms", MS, 6, own.usual)                                                 \
    COLUMN(extra_ms, "EXTRA ms", MS, ALWAYS, slow_pass_row_extra(&own))

typedef struct {
    const SlowPass *slow;
    size_t shown; // a last row has the rest, so that they add up to the pass
} SlowPassListing;

// Within a span its name is the place. Without one, the op's role is.
static const char *place_name(const Profile *profile, const SlowPassRow *own) {
    const Bin *bin = own->op ? own->op : own->place;
    if (bin->next_span)
        return profile_text(profile, "before %s", bin->next_span->name);
    if (bin->span || !bin->op)
        return bin->span ? bin->span->name : "";
    Label role = bin->slot == NO_SLOT
                     ? (Label){""}
                     : role_label(&bin_pattern(bin)->outline->slots.items[bin->slot]);
    return profile_text(profile, "%s%s", own->op ? "" : "before ",
                        *role.text ? role.text : op_name(bin->op).text);
}

static Label cause_label(const SlowPassRow *own) {
    if (!own->op)
        return own->samples.count ? mix_label(own->samples) : (Label){"unlogged time"};
    return own->samples.function
               ? label_printf("%s (%s)", op_bin_label(own->op).text, own->samples.function)
               : op_bin_label(own->op);
}

static void fill_row(const void *context, size_t index, Row *row) {
    const SlowPassListing *listing = context;
    const SlowPass *slow = listing->slow;
    SlowPassRow own =
        index < listing->shown ? slow->rows.items[index] : slow_pass_rest(slow, index);
    ROWS(FILL_COLUMN)
    row_blank(row, own.layer == NO_LAYER, "layer");
}

static void print_outcome(Page *page, const Trace *trace, const SlowPass *slow) {
    const Structure *structure = slow->structure;
    const Pass *pass = &slow->pass;
    double extra = (double)pass->wall - slow->usual;
    Text text = {0};
    text_printf(&text, "Pass %lld (%s%s%s), at %s%s, %s %s", (long long)pass->number,
                structure->patterns.items[pass->pattern].name,
                *pass_size_label(pass).text ? ", " : "", pass_size_label(pass).text,
                trace_where(trace, (Spot){structure->stream->file, pass->first_line}).text,
                stream_worker_count(structure->stream) > 1
                    ? FORMATTED(" in %s", thread_label(pass->thread).text)
                    : "",
                structure->timed ? "takes" : "logs", DURATION(pass->wall));
    if (isnan(extra))
        text_add(&text, ". Its pattern has too few other passes to tell what is usual.");
    else
        text_printf(&text, ": %s %s than the %s that is usual for its size.", DURATION(fabs(extra)),
                    extra < 0 ? "less" : "more", DURATION(slow->usual));
    if (slow->worst_layer != NO_LAYER)
        text_printf(&text, " Layer %d takes %s more than usual.", slow->worst_layer,
                    DURATION(slow->worst_layer_extra));
    page_lines(page, &text);
}

void slow_pass_print(Page *page, const Trace *trace, const SlowPass *slow, size_t top) {
    bool brief = !top && page_is_for_people(page);
    SlowPassListing listing = {slow, MIN(slow->rows.count, top     ? top
                                                           : brief ? ROWS_SHOWN
                                                                   : SIZE_MAX)};
    while (brief && listing.shown > 1 &&
           slow_pass_row_extra(&slow->rows.items[listing.shown - 1]) <
               LEAST_SHARE * fabs((double)slow->pass.wall - slow->usual))
        listing.shown--;
    Table table = TABLE(ROWS, listing.shown ? listing.shown + 1 : 0, fill_row, &listing);
    if (page->format != FORMAT_JSON) {
        if (page_is_for_people(page))
            print_outcome(page, trace, slow);
        table_print(page, table);
        if (listing.shown)
            page_text(page, "A row's usual time comes from the %s nearest in size.%s",
                      COUNTED(slow->peers, "pass"),
                      slow->peers_are_unlike ? " None is within a factor of 2 of its size, so this "
                                               "log cannot tell which rows are really slow."
                                             : "");
        return;
    }
    cJSON *document = overview_json(trace);
    json_add_number(document, "pass", (double)slow->pass.number);
    json_add_text(document, "pattern", slow->structure->patterns.items[slow->pass.pattern].name);
    json_add_ms(document, slow->structure->timed ? "wall_ms" : "logged_ms",
                (double)slow->pass.wall);
    json_add_ms(document, "usual_ms", slow->usual);
    json_add_number(document, "layer", index_or_unknown(slow->worst_layer));
    json_write_with_rows(page->out, document, table, NULL);
}
