/* The kernels of two device binaries. The last number in a name is its tiling key. */
#pragma once

#define TEN(text) text text text text text text text text text text

#define ADD "Add_ee98c6_high_performance_1"
#define MATMUL "MatMul_2"
#define LONG_NAME "Fused_" TEN("attention_and_a_norm_") "3"
#define OTHER "Softmax_1"
