/* Multiplies fresh random matrices. With an argument it also checks every entry. Workers may not edit this file. */

#include <stdio.h>
#include <stdlib.h>

#include "multiply.h"

#define ROUNDS 2

static matrix a, b, product;

int main(int count, char **arguments) {
    (void)arguments;
    const char *seed = getenv("MAZE_SEED");
    srand(seed ? atoi(seed) : 1);
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < SIDE; column++)
            a[row][column] = rand(), b[row][column] = rand();
    for (int round = 0; round < ROUNDS; round++)
        multiply(a, b, product);
    for (int row = 0; row < SIDE && count > 1; row++)
        for (int column = 0; column < SIDE; column++) {
            unsigned sum = 0;
            for (int term = 0; term < SIDE; term++)
                sum += a[row][term] * b[term][column];
            if (product[row][column] != ROUNDS * sum)
                return fprintf(stderr, "wrong product at %d, %d\n", row, column), 1;
        }
    return 0;
}
