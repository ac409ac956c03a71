#define SIDE 384

typedef unsigned matrix[SIDE][SIDE];

/* Adds a times b to product. */
void multiply(const matrix a, const matrix b, matrix product);
