/* This installation of Weft, and the machine that it is on. All results are new strings. */
#pragma once

#include <glib.h>

/* A path under the prefix that the running program was installed to. */
char *install_path(const char *relative);

/* Changes whenever weftcc, its support files, clang or libc do. */
char *install_toolchain_digest(void);

/* Changes whenever one of those files is written. It reads none of them, and so is quick. */
char *install_toolchain_stamp(void);

/* The processor's model, and a digest of its features. */
char *install_cpu(void);
unsigned install_cpu_count(void);
