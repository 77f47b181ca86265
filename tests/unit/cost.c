#include "model/cost.h"
#include "suites.h"

#define LINE(kind, tensors, aux, shape)                                                            \
    "onednn_verbose,v1,primitive,exec,cpu," kind ",jit,forward_inference," tensors ",," aux        \
    "," shape ",1\n"
#define DATA "data:f32::blocked:abcd::f0"
#define TWO "src:f32::blocked:ab::f0 dst:f32::blocked:ab::f0"
#define MKL(call) "MKL_VERBOSE " call " 1.00ms\n"

// Worked out by hand. -1 is unknown.
static const struct {
    const char *line;
    double flops;
    double bytes;
} COSTS[] = {
    {LINE("matmul", F32_TENSORS, "", "8x16:16x4"), 1024, 896},
    {LINE("matmul", F32_TENSORS, "", "6x4x5:1x5x2:6x4x2"), 480, 712},
    {LINE("matmul", F32_TENSORS, "", "1x3x4x5:2x1x5x2"), 480, 512},
    {LINE("matmul", F32_TENSORS, "", "b6m4n2k5"), 480, 912},
    {LINE("matmul", F32_TENSORS, "", "m*n2k5"), -1, -1},
    {LINE("matmul",
          "src:u8::blocked:ab::f0 wei:s4::blocked:ab::f0 bia:f32::blocked:ab::f0_mask2 "
          "dst:bf16::blocked:ab::f0",
          "", "8x16:16x4"),
     1024, 240},
    {LINE("matmul", F32_TENSORS, "", "9999999999x9999999999:9999999999x2"), -1, -1},
    {LINE("convolution", F32_TENSORS, "", "g2mb1_ic4oc6_ih5oh3kh3sh1dh0ph0_iw5ow3kw3sw1dw0pw0"),
     1944, 1048},
    {LINE("convolution", F32_TENSORS, "", "mb1_g2ic4oc6_ih5oh3kh3sh1dh0ph0_iw5ow3kw3sw1dw0pw0"),
     1944, 1048},
    {LINE("deconvolution", F32_TENSORS, "", "mb1_ic2oc3_iw4ow8kw2sw2dw0pw0"), 96, 176},
    {LINE("inner_product", F32_TENSORS, "", "mb2ic3ih2iw2oc5"), 240, 376},
    {LINE("brgemm", F32_TENSORS, "bs:4 beta:0", "2x3:3x5"), 240, 376},
    {LINE("sdpa", "query:f16::blocked:abcd::f0 key:f16::blocked:abdc::f0 dst:f16::blocked:abcd::f0",
          "msk:causal:top_left", "1x4x6x8:1x2x8x6:1x2x6x8"),
     2304, 1152},
    {LINE("gated_mlp",
          "src:f32::blocked:ab::f0 wei_gate:f32::blocked:ab::f0 dst:f32::blocked:ab::f0", "",
          "mb2ic3oc5"),
     180, 228},
    {LINE("rnn", "src_layer:f32::blocked:abc::f0 wei_layer:f32::blocked:abcde::f0",
          "alg:vanilla_lstm direction:bidirectional_concat", "l1t3mb2sic4slc5dhc4dic4"),
     3456, 1464},
    {LINE("pooling", TWO, "alg:pooling_max", "mb1ic2_ih4oh2kh2sh2dh0ph0_iw4ow2kw2sw2dw0pw0"), 32,
     160},
    {LINE("batch_normalization", DATA, "flags:GCH", "mb2ic3ih2iw2"), 48, 192},
    {LINE("layer_normalization", TWO, "flags:CM", "4x6"), 72, 192},
    {LINE("lrn", DATA, "alg:lrn_across_channels", "mb1ic2ih2iw2ls5beta0.75"), 104, 64},
    {LINE("softmax_v2", TWO, "axis:1", "4x6"), 120, 192},
    {LINE("binary", "src:f32::blocked:ab::f0 src:s8::blocked:ab::f0 dst:f32::blocked:ab::f0",
          "alg:binary_add", "4x1:1x6"),
     24, 118},
    {LINE("reduction", TWO, "alg:reduction_sum", "4x6:4x1"), 24, 112},
    {LINE("resampling", TWO, "alg:resampling_linear", "1x2x2x2 1x2x4x4"), 256, 160},
    {LINE("concat", "src:f32::blocked:ab::f0 " TWO, "axis:1", "2x3:2x1 2x4"), 0, 64},
    {LINE("sum", "src:f32::blocked:ab::f0 src:f32::blocked:ab::f0 " TWO, "", "2x3"), 12, 96},
    {"dnnl_verbose,exec,cpu,reorder,jit,undef,src_f8_e4m3::blocked:ab:f0 "
     "dst_bf16::blocked:ab:f0,,,2x3,1\n",
     0, 18},
    {"mkldnn_verbose,exec,eltwise,jit,forward_inference,fdata:nchw "
     "fdiff:undef,alg:eltwise_relu,mb1ic2ih3iw4,1\n",
     24, -1},
    {MKL("SGEMM(T,N,4,8,16,0x1,0x2,16,0x3,16,0x4,0x5,4)"), 1024, 896},
    {MKL("CGEMM(N,N,4,8,16,0x1,0x2,16,0x3,16,0x4,0x5,4)"), 4096, 1792},
    {MKL("GEMM_S8U8S32(N,N,F,4,8,16,0x1,0x2,4,0x6,0x3,16,0x7,0x4,0x5,4,0x8)"), 1024, 320},
    {MKL("SGEMM_COMPUTE(P,N,4,8,16,0x2,16,0x3,16,0x4,0x5,4)"), 1024, 896},
    {MKL("SGEMM_BATCH_STRIDED(N,N,4,8,16,0x1,0x2,4,64,0x3,16,128,0x4,0x5,4,32,3)"), 3072, 2688},
    {MKL("SGEMM_BATCH(N,N,0x1,0x2,0x3,0x4,0x5,0x6,0x7,0x8,0x9,0xa,0xb,0xc,0xd)"), -1, -1},
    {MKL("SGEMM_BATCH({N,N},{N,T},{5,4},{7,6},{11,9},0x1,0x2,{5,4},0x3,{11,6},0x4,0x5,{5,4},2,{3,2}"
         ")"),
     3174, 2916},
    {MKL("SGEMM_BATCH_STRIDED(N,N,4,8,16,0x1,0x2,4,0,0x3,16,128,0x4,0x5,4,32,3)"), 3072, 2176},
    {MKL("GEMM_E4M3E4M3F32(N,N,4,8,16,0x1,0x2,4,0x3,16,0x4,0x5,4)"), 1024, 320},
    {MKL("SGEMM_COMPUTE_64(P,N,4,8,16,0x1,4,0x2,16,0x3,0x4,4)"), 1024, 896},
    {MKL("SGEMV(T,16,4,0x1,0x2,16,0x3,1,0x4,0x5,1)"), 128, 336},
    {MKL("SGEMM_PACK(A,T,4,8,16,0x1,0x2,16,0x3)"), -1, -1},
};

START_TEST(each_kind_has_its_cost) {
    Trace *trace = trace_of(COSTS[_i].line);
    ck_assert_uint_eq(trace_op_count(trace), 1);
    double flops = op_flops(trace_op(trace, 0));
    double bytes = op_bytes(trace_op(trace, 0));
    ck_assert_double_eq(isnan(flops) ? -1 : flops, COSTS[_i].flops);
    ck_assert_double_eq(isnan(bytes) ? -1 : bytes, COSTS[_i].bytes);
    trace_free(trace);
}
END_TEST

START_TEST(one_problem_has_one_identity) {
    Trace *trace = trace_of(LINE("matmul", F32_TENSORS, "", "2x4x16:1x16x5")
                                LINE("inner_product", F32_TENSORS, "", "mb8ic16oc5")
                                    MKL("SGEMM(T,N,5,8,16,0x1,0x2,16,0x3,16,0x4,0x5,5)")
                                        LINE("matmul", F32_TENSORS, "", "9x16:16x5"));
    ck_assert_str_eq(trace_op(trace, 2)->shape, "8x16:16x5");
    ck_assert_str_eq(trace_op(trace, 2)->tensors->layouts, "ab:ba:ab");
    for (size_t id = 1; id < 4; id++) {
        ck_assert((trace_op(trace, id)->problem.identity == trace_op(trace, 0)->problem.identity) ==
                  (id < 3));
        ck_assert_uint_eq(trace_op(trace, id)->problem.invariant,
                          trace_op(trace, 0)->problem.invariant);
    }
    trace_free(trace);
}
END_TEST

START_TEST(old_attributes_read_as_new_ones) {
    Trace *trace =
        trace_of("dnnl_verbose,exec,cpu,matmul,jit,undef,,scratchpad_mode:user;oscale:0:0.5;scales:"
                 "'src:0:2_src:0:3';post_ops:'sum:0.25;eltwise_relu;';,,m2n2k2,1\n");
    ck_assert_str_eq(trace_op(trace, 0)->attrs,
                     "attr-scratchpad:user attr-oscale:0:0.5 attr-scales:src:0:2+src:0:3 "
                     "attr-post-ops:sum:0.25+eltwise_relu");
    trace_free(trace);
}
END_TEST

TCase *cost_tests(void) {
    TCase *tests = tcase_create("cost");
    tcase_add_loop_test(tests, each_kind_has_its_cost, 0, COUNT_OF(COSTS));
    tcase_add_test(tests, one_problem_has_one_identity);
    tcase_add_test(tests, old_attributes_read_as_new_ones);
    return tests;
}
