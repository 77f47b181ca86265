// Reorders that need not be there.
#include "doctor/checks.h"
#include "profile/reorders.h"

void check_weights_repacked(Exam *exam) {
    const Structure *structure = exam->profile->main;
    // Within one pass, or one run over the layers, packing each weight once is normal.
    bool passes_repeat = structure_passes(structure) >= 2;
    if (exam->contents->has_backward ||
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

void check_layout_ping_pong(Exam *exam) {
    Interner routes = {0};
    Suspects trips = {0};
    Suspects one_way = {0};
    for (int routes_known = 0; routes_known < 2; routes_known++) {
        FOR_EACH_OP (op, exam->trace) {
            if (exam->profile->purposes[op->id] != REORDER_LAYOUT ||
                !exam_steady(exam, op->id).calls)
                continue;
            const char *out[] = {op->tensors->src->tag, op->tensors->dst->tag};
            const char *back[] = {out[1], out[0]};
            if (!routes_known)
                interner_add(&routes, KEY_OF(out));
            else if (interner_find(&routes, KEY_OF(back)) != NOT_INTERNED)
                suspects_add(&trips, op, exam_steady(exam, op->id));
            else if (exam->contents->has[CLASS_CONVOLUTION])
                suspects_add(&one_way, op, exam_steady(exam, op->id));
        }
    }
    interner_free(&routes);
    bool returns = trips.all.ns >= one_way.all.ns;
    trips = returns ? trips : one_way;
    // One conversion on the way into a model and one on the way out are no ping-pong.
    double passes = profile_steady_passes(exam->profile);
    double convolutions = 0;
    for (size_t id = 0; id < trace_op_count(exam->trace); id++) {
        if (trace_op(exam->trace, id)->op_class == CLASS_CONVOLUTION)
            convolutions += (double)exam_steady(exam, id).calls;
    }
    bool before_each = !returns && (double)trips.all.calls >= fmax(6, 0.75 * convolutions);
    if ((!before_each && (double)trips.all.calls < (isnan(passes) ? 6 : 4 * passes)) ||
        !exam_blame(exam, SEVERITY_WARNING, &trips, exam->steady, REORDER_PCT,
                    returns ? "moves activations into a layout and back"
                            : "moves activations into another layout, again and again"))
        return;
    exam_cite_suspects(exam, &trips);
    if (exam_is_pytorch(exam))
        ADVISE(exam,
               "Give PyTorch the model and its input in the layout that oneDNN's convolutions work "
               "in:\n  model = model.to(memory_format=torch.channels_last)\n  image = "
               "image.to(memory_format=torch.channels_last)");
}
