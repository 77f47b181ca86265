AC_INIT([dnnlens], [0.2.0])
AC_CONFIG_SRCDIR([src/cli/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_CANONICAL_HOST
AS_CASE([$host_os], [linux-gnu*], [],
    [AC_MSG_ERROR([dnnlens runs only on Linux with glibc 2.28 or later, and this system is $host_os])])

AC_PROG_CC
AC_PROG_RANLIB
AM_PROG_AR
AC_SYS_LARGEFILE
AC_SEARCH_LIBS([hypot], [m])
AC_SEARCH_LIBS([dlvsym], [dl])
AC_SEARCH_LIBS([pthread_create], [pthread])

PKG_CHECK_MODULES([DEPS], [libpcre2-8 jansson >= 2.11 libcjson libarchive zlib smartcols libelf libdw])
AC_CHECK_HEADER([libiberty/demangle.h], [], [AC_MSG_ERROR([the demangler of libiberty is missing])])
AC_SEARCH_LIBS([cplus_demangle], [iberty], [], [AC_MSG_ERROR([libiberty is missing])])
PKG_CHECK_MODULES([XXHASH], [libxxhash >= 0.8])

dnl Only the tests need these.
PKG_CHECK_MODULES([CHECK], [check], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])
AM_PATH_PYTHON([3.9], [], [PYTHON=false])

dnl Only the samples need oneDNN. It ships no pkg-config file.
AC_ARG_WITH([dnnl],
    [AS_HELP_STRING([--with-dnnl@<:@=PREFIX@:>@], [build the samples on oneDNN 2.6 or later (default: if found)])],
    [], [with_dnnl=check])
have_dnnl=no
DNNL_LIBS=-ldnnl
AS_CASE([$with_dnnl], [/*], [
    DNNL_CFLAGS="-isystem $with_dnnl/include"
    DNNL_LIBS="-L$with_dnnl/lib -Wl,-rpath,$with_dnnl/lib -ldnnl"])
AS_IF([test "$with_dnnl" != no], [
    AC_MSG_CHECKING([for oneDNN])
    saved_CPPFLAGS=$CPPFLAGS saved_LIBS=$LIBS
    CPPFLAGS="$CPPFLAGS $DNNL_CFLAGS" LIBS="$DNNL_LIBS $LIBS"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <oneapi/dnnl/dnnl.h>]], [[return !dnnl_version();]])], [have_dnnl=yes])
    CPPFLAGS=$saved_CPPFLAGS LIBS=$saved_LIBS
    AC_MSG_RESULT([$have_dnnl])
    AS_IF([test "$have_dnnl$with_dnnl" != nocheck && test "$have_dnnl" = no],
        [AC_MSG_ERROR([--with-dnnl was given, but oneDNN was not found])])])
AC_SUBST([DNNL_CFLAGS])
AC_SUBST([DNNL_LIBS])
AM_CONDITIONAL([HAVE_DNNL], [test "$have_dnnl" = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers], [build with ASan and UBSan])])
AC_ARG_ENABLE([fuzzers], [AS_HELP_STRING([--enable-fuzzers], [build the libFuzzer targets; needs clang])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AS_IF([test "$enable_sanitizers" = yes || test "$enable_fuzzers" = yes],
    [SANITIZER_FLAGS="-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"])
AS_IF([test "$enable_fuzzers" = yes], [OPTION_CFLAGS="$OPTION_CFLAGS -fsanitize=fuzzer-no-link"])
AC_SUBST([WERROR])
AC_SUBST([OPTION_CFLAGS])
AC_SUBST([SANITIZER_FLAGS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
