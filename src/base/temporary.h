// Files that no way of ending leaves behind.
#pragma once

const char *temporary_folder(void);

// The descriptor of a new file without a name, or -1 with errno set.
int temporary_file(void);
