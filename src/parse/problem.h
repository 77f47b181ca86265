// Reads an op's sizes from its PROBLEM field, in each syntax that its kind has had.
#pragma once

#include "parse/op.h"

// `batch` products of (m x k) by (k x n).
typedef struct {
    double batch;
    double m;
    double k;
    double n;
    bool listed_batch;   // the batch is a dimension of its own, even when it is 1
    bool shared_weights; // one right-hand side serves them all
} Product;

// Fills op->problem from `product` if that has a batch, and else from the op's other fields.
void problem_parse(Op *op, const Product *product);
