#include "base/regression.h"

#include <math.h>

#include "base/alloc.h"

double regression_likeness(const float *place, const float *other, size_t axes) {
    double squares = 0;
    for (size_t axis = 0; axis < axes; axis++)
        squares += (double)(place[axis] - other[axis]) * (place[axis] - other[axis]);
    return exp(-sqrt(squares));
}

// The matrix is symmetric and positive definite, so its upper half is enough, with no pivoting.
static void solve(double *matrix, double *values, size_t count) {
    for (size_t pivot = 0; pivot < count; pivot++) {
        const double *above = matrix + pivot * count;
        for (size_t row = pivot + 1; row < count; row++) {
            double factor = above[row] / above[pivot];
            for (size_t column = row; column < count; column++)
                matrix[row * count + column] -= factor * above[column];
            values[row] -= factor * values[pivot];
        }
    }
    for (size_t row = count; row-- > 0;) {
        for (size_t column = row + 1; column < count; column++)
            values[row] -= matrix[row * count + column] * values[column];
        values[row] /= matrix[row * count + row];
    }
}

double regression_fit(const float *const *places, size_t axes, double *values, size_t count,
                      double noise) {
    AUTO_FREE double *matrix = alloc_zeroed(count * count, sizeof *matrix);
    double mean = 0;
    for (size_t row = 0; row < count; row++)
        mean += values[row] / (double)count;
    for (size_t row = 0; row < count; row++) {
        values[row] -= mean;
        matrix[row * count + row] = 1 + noise;
        for (size_t column = row + 1; column < count; column++)
            matrix[row * count + column] = regression_likeness(places[row], places[column], axes);
    }
    solve(matrix, values, count);
    return mean;
}
