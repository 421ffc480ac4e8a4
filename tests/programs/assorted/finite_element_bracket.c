/* Plane-stress finite element analysis of a tapered steel bracket: linear triangles,
   sparse assembly, Jacobi-preconditioned conjugate gradients, von Mises stress. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef SMALL
static const int divx = 24, divy = 10;
#else
static const int divx = 200, divy = 70;
#endif
#define ROW_CAP 14 /* a node touches itself and at most six others */

typedef struct { double x, y; int fixed; } node_t;
typedef struct { int node[3]; double mises; } elem_t;
typedef struct { int n, *len, *col; double *val; } sparse_t;

static const double D[3][3] = { /* E = 210 GPa, nu = 0.3, in MPa */
    { 230769.2, 69230.8, 0 }, { 69230.8, 230769.2, 0 }, { 0, 0, 80769.2 }
};

static void *zalloc(size_t n, size_t size)
{
    void *p = calloc(n, size);
    if (!p)
        exit(EXIT_FAILURE);
    return p;
}

static void sparse_add(sparse_t *A, int r, int c, double v)
{
    int k = r * ROW_CAP, end = k + A->len[r];
    while (k < end && A->col[k] != c)
        k++;
    if (k == end) {
        A->col[k] = c;
        A->len[r]++;
    }
    A->val[k] += v;
}

static void sparse_mult(const sparse_t *A, const double *x, double *y)
{
    for (int r = 0; r < A->n; r++) {
        double s = 0.0;
        for (int k = r * ROW_CAP; k < r * ROW_CAP + A->len[r]; k++)
            s += A->val[k] * x[A->col[k]];
        y[r] = s;
    }
}

static double dot(int n, const double *a, const double *b)
{
    double s = 0.0;
    for (int i = 0; i < n; i++)
        s += a[i] * b[i];
    return s;
}

/* Fills the strain-displacement matrix and returns the element's area. */
static double strain_matrix(const node_t *nodes, const elem_t *e, double B[3][6])
{
    const node_t *p[3] = { &nodes[e->node[0]], &nodes[e->node[1]], &nodes[e->node[2]] };
    double det = (p[1]->x - p[0]->x) * (p[2]->y - p[0]->y) - (p[2]->x - p[0]->x) * (p[1]->y - p[0]->y);
    for (int i = 0; i < 3; i++) {
        const node_t *a = p[(i + 1) % 3], *b = p[(i + 2) % 3];
        B[0][2 * i] = B[2][2 * i + 1] = (a->y - b->y) / det;
        B[1][2 * i + 1] = B[2][2 * i] = (b->x - a->x) / det;
        B[0][2 * i + 1] = B[1][2 * i] = 0.0;
    }
    return det / 2;
}

static int solve(const sparse_t *A, const double *diag, const double *b, double *x)
{
    int n = A->n, iter = 0;
    double *work = zalloc(4 * (size_t)n, sizeof *work);
    double *r = work, *z = r + n, *p = z + n, *q = p + n;
    for (int i = 0; i < n; i++) {
        r[i] = b[i];
        p[i] = z[i] = r[i] / diag[i];
    }
    double rz = dot(n, r, z), goal = 1e-16 * rz;
    while (rz > goal && iter++ < 5000) {
        sparse_mult(A, p, q);
        double alpha = rz / dot(n, p, q);
        for (int i = 0; i < n; i++) {
            x[i] += alpha * p[i];
            r[i] -= alpha * q[i];
            z[i] = r[i] / diag[i];
        }
        double next = dot(n, r, z), beta = next / rz;
        for (int i = 0; i < n; i++)
            p[i] = z[i] + beta * p[i];
        rz = next;
    }
    free(work);
    return iter;
}

int main(void)
{
    int nn = (divx + 1) * (divy + 1), ne = 0, ndof = 2 * nn;
    node_t *nodes = zalloc(nn, sizeof *nodes);
    elem_t *elems = zalloc(2 * divx * divy, sizeof *elems);
    double *load = zalloc(ndof, sizeof *load), *u = zalloc(ndof, sizeof *u);
    double *diag = zalloc(ndof, sizeof *diag);
    sparse_t K = { ndof, zalloc(ndof, sizeof(int)), zalloc(ndof * ROW_CAP, sizeof(int)),
                   zalloc(ndof * ROW_CAP, sizeof(double)) };

    for (int i = 0; i <= divx; i++)
        for (int j = 0; j <= divy; j++) {
            int a = i * (divy + 1) + j, b = a + divy + 1;
            double s = (double)i / divx, depth = 40 + 60 * (1 - s) * (1 - s);
            nodes[a] = (node_t){ 200 * s, depth * j / divy - depth, i == 0 };
            if (i == divx)
                load[2 * a + 1] = -250.0 / (divy + 1);
            else if (j < divy) {
                elems[ne++] = (elem_t){ { a, b, b + 1 }, 0 };
                elems[ne++] = (elem_t){ { a, b + 1, a + 1 }, 0 };
            }
        }

    for (int e = 0; e < ne; e++) {
        double B[3][6], area = strain_matrix(nodes, &elems[e], B);
        for (int i = 0; i < 6; i++)
            for (int j = 0; j < 6; j++) {
                int r = 2 * elems[e].node[i / 2] + i % 2, c = 2 * elems[e].node[j / 2] + j % 2;
                if (r != c && (nodes[r / 2].fixed || nodes[c / 2].fixed))
                    continue;
                double k = 0.0;
                for (int m = 0; m < 3; m++)
                    for (int n = 0; n < 3; n++)
                        k += B[m][i] * D[m][n] * B[n][j] * area;
                sparse_add(&K, r, c, k);
                if (r == c)
                    diag[r] += k;
            }
    }
    int iters = solve(&K, diag, load, u), worst = 0;

    double checksum = 0.0;
    for (int e = 0; e < ne; e++) {
        double B[3][6], eps[3] = { 0 }, s[3];
        strain_matrix(nodes, &elems[e], B);
        for (int m = 0; m < 3; m++)
            for (int i = 0; i < 6; i++)
                eps[m] += B[m][i] * u[2 * elems[e].node[i / 2] + i % 2];
        for (int m = 0; m < 3; m++)
            s[m] = dot(3, D[m], eps);
        elems[e].mises = sqrt(s[0] * s[0] - s[0] * s[1] + s[1] * s[1] + 3 * s[2] * s[2]);
        if (elems[e].mises > elems[worst].mises)
            worst = e;
        checksum += elems[e].mises * (1 + e % 7);
    }
    printf("%d elements, %d unknowns, %d iterations\n", ne, ndof, iters);
    printf("tip deflection %.6f mm\n", u[ndof - 1]);
    printf("peak stress %.3f MPa in element %d\n", elems[worst].mises, worst);
    printf("checksum %.9e\n", checksum + dot(ndof, u, u));
    free(nodes); free(elems); free(load); free(u); free(diag);
    free(K.len); free(K.col); free(K.val);
    return 0;
}
