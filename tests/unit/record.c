#include <unistd.h>

#include "record/place.h"
#include "suites.h"

// The thread stands at the third byte of the code.
static const struct {
    uint8_t code[16];
    bool cx_is_ip;
    bool resumes;
    bool in_kernel;
    FunctionMode place;
} TICKS[] = {
    {"\x90\x90\xc6\x00\x01", false, false, false, MODE_RUN},          // a store
    {"\x90\x90\xc6\x00\x01", false, true, true, MODE_FAULT},          // its fault
    {"\x90\x90\xc6\x00\x01", false, true, false, MODE_FAULT},         // the way back from that
    {"\x90\x90\xf3\x0f\x11\x00", false, true, false, MODE_FAULT},     // movss has rep's prefix
    {"\x90\x90\xc4\xe2\x7d\x18\x00", false, true, false, MODE_FAULT}, // vbroadcastss
    {"\x90\x90\xf3\xa4", false, true, false, MODE_RUN},               // rep movsb
    {"\x90\x90\xf3\x48\xab", false, true, false, MODE_RUN},           // rep stosq
    {"\x90\x90\xc4\xe2\x7b\x4b\x04", false, true, false, MODE_RUN},   // tileloadd
    {"\x0f\x05\xc3", true, false, true, MODE_CALL},                   // a system call
    {"\x0f\x05\xc3", true, false, false, MODE_CALL},                  // the way back from that
    {"\x90\x90\xc3", true, false, false, MODE_RUN},                   // a jump through rcx
};

START_TEST(a_tick_that_the_kernel_held_back_is_the_kernels) {
    uint64_t ip = (uintptr_t)TICKS[_i].code + 2;
    Registers registers = {TICKS[_i].cx_is_ip ? ip : 0, ip, TICKS[_i].resumes ? RESUME_FLAG : 0};
    ck_assert_int_eq(place_of_sample((uint32_t)getpid(), registers, TICKS[_i].in_kernel),
                     TICKS[_i].place);
}
END_TEST

START_TEST(code_that_is_gone_keeps_its_tick) {
    ck_assert_int_eq(place_of_sample((uint32_t)getpid(), (Registers){0, 2, RESUME_FLAG}, false),
                     MODE_RUN);
}
END_TEST

TCase *record_tests(void) {
    TCase *tests = tcase_create("record");
    tcase_add_loop_test(tests, a_tick_that_the_kernel_held_back_is_the_kernels, 0, COUNT_OF(TICKS));
    tcase_add_test(tests, code_that_is_gone_keeps_its_tick);
    return tests;
}
