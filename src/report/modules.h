// The tree of a pattern's modules.
#pragma once

#include "profile/profile.h"
#include "report/table.h"

typedef struct {
    ARRAY(const ModuleRow *) rows;
    const Profile *profile;
} ModuleListing;

// At most `most` rows: the costliest, in the tree's order. The caller frees them.
ModuleListing list_modules(const Profile *profile, const ModuleTree *tree, size_t most,
                           double least_share);
Table modules_table(const ModuleListing *listing);
