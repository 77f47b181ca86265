// Closes every file descriptor from `first` on. glibc has closefrom only from 2.34.
#pragma once

void descriptors_close_from(int first);
