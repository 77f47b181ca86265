#include "profile/profile.h"

Profile profile_new(const Trace *trace, size_t layers_hint, Error *failure) {
    Profile profile = {.trace = trace,
                       .signatures = signatures_new(trace),
                       .spool = alloc_zeroed(1, sizeof(Spool)),
                       .failure = failure};
    Setting setting = profile_setting(&profile);
    setting.layers_hint = layers_hint;
    for (size_t i = 0; i < trace->threads.count; i++)
        ARRAY_PUSH(profile.structures, structure_new(&setting, trace->threads.items[i]));
    return profile;
}

void profile_free(Profile *profile) {
    for (size_t i = 0; i < profile->structures.count; i++)
        structure_free(&profile->structures.items[i]);
    free(profile->structures.items);
    free(profile->signatures);
    spool_free(profile->spool);
    free(profile->spool);
}

double profile_steady_passes(const Profile *profile) {
    double passes = 0;
    for (size_t i = 0; i < profile->structures.count; i++) {
        const Structure *structure = &profile->structures.items[i];
        passes += structure_knows_passes(structure) && !structure->route.unexplained_is_steady
                      ? (double)structure->phase_counts[PHASE_STEADY]
                      : NAN;
    }
    return passes > 0 ? passes : NAN;
}

const Structure *profile_main_thread(const Profile *profile) {
    const Structure *chosen = NULL;
    for (size_t i = 0; i < profile->structures.count; i++) {
        const Structure *structure = &profile->structures.items[i];
        if (!chosen || structure->thread->logged.ns > chosen->thread->logged.ns)
            chosen = structure;
    }
    return chosen;
}

const Pattern *profile_main_pattern(const Profile *profile) {
    return profile->structures.count ? profile_main_thread(profile)->main : NULL;
}
