#include "base/regression.h"

#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "base/stats.h"

enum { ROUNDS = 5 };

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

// Each round trusts a value less the further it was from the last fit, which is Huber's loss.
double regression_fit(const float *const *places, size_t axes, double *values, size_t count,
                      double noise, double tolerance) {
    AUTO_FREE double *likeness = alloc_zeroed(count * count, sizeof *likeness);
    AUTO_FREE double *matrix = alloc_zeroed(count * count, sizeof *matrix);
    AUTO_FREE double *noises = alloc_zeroed(count, sizeof *noises);
    AUTO_FREE double *given = alloc_copy(values, count, sizeof *values);
    double median = stats_median(values, count);
    for (size_t row = 0; row < count; row++) {
        noises[row] = noise;
        for (size_t column = row; column < count; column++)
            likeness[row * count + column] = regression_likeness(places[row], places[column], axes);
    }
    for (int round = 0; round < ROUNDS; round++) {
        memcpy(matrix, likeness, count * count * sizeof *matrix);
        for (size_t row = 0; row < count; row++) {
            values[row] = given[row] - median;
            matrix[row * count + row] += noises[row];
        }
        solve(matrix, values, count);
        for (size_t row = 0; row < count; row++)
            noises[row] = noise * fmax(1, fabs(values[row]) * noises[row] / tolerance);
    }
    return median;
}
