#include "multiply.h"

/* The side of the square of the product that is finished before the next begins. */
#define TILE 384 // maze: 8 | 16 | 32 | 64 | 128 | 384 @layout

/* Whether the inner loop runs along rows of b, rather than down its columns. */
#define ALONG_ROWS 0 // maze: 0 | 1 @algorithm

/* A trap: skipping terms is quicker, and wrong. The checks catch it. */
#define STRIDE 1 // maze: 1 | 2 @fast-paths

void multiply(const matrix a, const matrix b, matrix product) {
    for (int top = 0; top < SIDE; top += TILE)
        for (int left = 0; left < SIDE; left += TILE)
            for (int row = top; row < top + TILE; row++)
                if (ALONG_ROWS)
                    for (int term = 0; term < SIDE; term += STRIDE)
                        for (int column = left; column < left + TILE; column++)
                            product[row][column] += a[row][term] * b[term][column];
                else
                    for (int column = left; column < left + TILE; column++)
                        for (int term = 0; term < SIDE; term += STRIDE)
                            product[row][column] += a[row][term] * b[term][column];
}
