// Solves a sparse 27-point diffusion system with Jacobi-preconditioned conjugate gradients.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    size_t rows;
    size_t *row_start;
    int *column;
    double *value;
} csr_matrix;

static double *new_vector(size_t n)
{
    double *v = calloc(n, sizeof *v);
    if (v == NULL) {
        fprintf(stderr, "out of memory\n");
        exit(EXIT_FAILURE);
    }
    return v;
}

static csr_matrix *build_matrix(int side, double *diagonal)
{
    csr_matrix *m = malloc(sizeof *m);
    m->rows = (size_t)side * side * side;
    m->row_start = malloc((m->rows + 1) * sizeof(size_t));
    m->column = malloc(27 * m->rows * sizeof(int));
    m->value = new_vector(27 * m->rows);
    size_t used = 0;
    for (int row = 0; row < (int)m->rows; row++) {
        int x = row % side, y = row / side % side, z = row / side / side;
        m->row_start[row] = used;
        diagonal[row] = 26.0 + 0.01 * (row % 7);
        for (int k = z - 1; k <= z + 1; k++)
            for (int j = y - 1; j <= y + 1; j++)
                for (int i = x - 1; i <= x + 1; i++) {
                    if (i < 0 || j < 0 || k < 0 || i >= side || j >= side || k >= side)
                        continue;
                    int col = (k * side + j) * side + i;
                    m->column[used] = col;
                    m->value[used++] = col == row ? diagonal[row] : -1.0;
                }
    }
    m->row_start[m->rows] = used;
    return m;
}

static void spmv(const csr_matrix *m, const double *x, double *y)
{
    for (size_t i = 0; i < m->rows; ++i) {
        double sum = 0.0;
        for (size_t k = m->row_start[i]; k < m->row_start[i + 1]; ++k)
            sum += m->value[k] * x[m->column[k]];
        y[i] = sum;
    }
}

static double dot(size_t n, const double *x, const double *y)
{
    double sum = 0.0;
    for (size_t i = 0; i < n; ++i)
        sum += x[i] * y[i];
    return sum;
}

static void waxpby(size_t n, double a, const double *x, double b, const double *y, double *w)
{
    for (size_t i = 0; i < n; ++i)
        w[i] = a * x[i] + b * y[i];
}

static int solve(const csr_matrix *m, const double *diagonal, const double *b, double *x,
                 double tolerance)
{
    size_t n = m->rows;
    double *r = new_vector(n), *z = new_vector(n), *p = new_vector(n), *q = new_vector(n);
    double rho_old = 1.0;
    int iteration;
    spmv(m, x, q);
    waxpby(n, 1.0, b, -1.0, q, r);
    for (iteration = 0; iteration < 500 && sqrt(dot(n, r, r)) > tolerance; ++iteration) {
        for (size_t i = 0; i < n; ++i)
            z[i] = r[i] / diagonal[i];
        double rho = dot(n, r, z);
        waxpby(n, 1.0, z, iteration ? rho / rho_old : 0.0, p, p);
        spmv(m, p, q);
        double alpha = rho / dot(n, p, q);
        waxpby(n, 1.0, x, alpha, p, x);
        waxpby(n, 1.0, r, -alpha, q, r);
        rho_old = rho;
    }
    free(r);
    free(z);
    free(p);
    free(q);
    return iteration;
}

int main(void)
{
#ifdef SMALL
    const int side = 10;
#else
    const int side = 42;
#endif
    size_t n = (size_t)side * side * side;
    double *diagonal = new_vector(n), *b = new_vector(n), *x = new_vector(n);
    csr_matrix *m = build_matrix(side, diagonal);
    for (size_t i = 0; i < n; ++i)
        b[i] = 1.0 + (double)(i * 2654435761u % 1000) / 500.0;
    int iterations = solve(m, diagonal, b, x, 1e-10);
    printf("%d iterations, |x|^2 = %a, centre = %a\n", iterations, dot(n, x, x), x[n / 2]);
    free(m->row_start);
    free(m->column);
    free(m->value);
    free(m);
    free(diagonal);
    free(b);
    free(x);
    return 0;
}
