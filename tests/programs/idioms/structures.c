/* Data behind records, row pointers, globals and index arrays. */
#include "common.h"

typedef struct {
    int width, height, channels;
    unsigned char *pixels;
} Image;

typedef struct {
    size_t rows, columns;
    double **at;
} Matrix;

typedef struct {
    int count, *start, *column;
    double *value;
} Sparse;

struct body {
    double x, y, vx, vy;
};

static int N, i, j;
static double *grid, *next, total;

static Image *image_new(int width, int height)
{
    Image *image = allocate(sizeof *image);
    *image = (Image){ width, height, 3, allocate((size_t)width * height * 3) };
    return image;
}

static int clamp(int v, int low, int high)
{
    if (v < low)
        return low;
    if (v > high)
        return high;
    return v;
}

static unsigned char *pixel(const Image *image, int x, int y)
{
    x = clamp(x, 0, image->width - 1);
    y = clamp(y, 0, image->height - 1);
    return image->pixels + (y * image->width + x) * image->channels;
}

static void blur(Image *out, const Image *in, int radius)
{
    for (int y = 0; y < in->height; y++) /* parallel */
        for (int x = 0; x < in->width; x++)
            for (int c = 0; c < in->channels; c++) {
                int sum = 0, count = 0;
                for (int dy = -radius; dy <= radius; dy++)
                    for (int dx = -radius; dx <= radius; dx++, count++)
                        sum += pixel(in, x + dx, y + dy)[c];
                out->pixels[(y * out->width + x) * out->channels + c] = sum / count;
            }
}

static void flip(Image *image)
{
    int stride = image->width * image->channels;
    for (int y = 0; y < image->height / 2; y++) { /* parallel */
        unsigned char *top = image->pixels + y * stride;
        unsigned char *bottom = image->pixels + (image->height - 1 - y) * stride;
        for (int n = stride; n--; top++, bottom++) {
            unsigned char held = *top;
            *top = *bottom;
            *bottom = held;
        }
    }
}

static Matrix matrix_new(size_t rows, size_t columns)
{
    Matrix m = { rows, columns, allocate(rows * sizeof(double *)) };
    for (size_t r = 0; r < rows; r++)
        m.at[r] = allocate(columns * sizeof(double));
    return m;
}

static void smooth(Matrix *out, const Matrix *in)
{
    for (size_t r = 1; r + 1 < in->rows; r++) /* parallel */
        for (size_t c = 1; c < in->columns - 1; c++)
            out->at[r][c] =
                sqrt(in->at[r - 1][c] + in->at[r + 1][c] + in->at[r][c - 1] + (double)c);
}

static void multiply(const Sparse *a, const double *x, double *y)
{
    for (int r = 0; r < a->count; r++) { /* parallel */
        double sum = 0;
        for (int k = a->start[r]; k < a->start[r + 1]; k++)
            sum += a->value[k] * x[a->column[k]];
        y[r] = sum;
    }
}

static void scale_rows(Sparse *a)
{
    for (int r = 0; r < a->count; r++) /* parallel */
        for (int k = a->start[r]; k < a->start[r + 1]; k++)
            a->value[k] = exp(-a->value[k]) + sin(r + k);
}

static void relax(void)
{
    for (i = 1; i < N - 1; i++) /* parallel */
        for (j = 1; j < N - 1; j++)
            next[i * N + j] = (grid[(i - 1) * N + j] + grid[(i + 1) * N + j] + j) / 2;
    double *old = grid;
    grid = next;
    next = old;
}

static void attract(struct body *bodies, int count)
{
    for (struct body *b = bodies; b != bodies + count; b++) /* parallel */
        for (int k = 0; k < count; k++) {
            double dx = bodies[k].x - b->x, dy = bodies[k].y - b->y;
            b->vx += dx / (1 + dx * dx + dy * dy);
            b->vy += dy / (1 + dx * dx + dy * dy);
        }
}

static void by_columns(double *a, int rows, int columns)
{
    for (int c = 0; c < columns; c++) /* parallel */
        for (int r = 1; r < rows; r++)
            a[r * columns + c] = a[(r - 1) * columns + c] > 5 ? cos(c) : a[r * columns + c] + 1;
}

static void by_tiles(double *a, int width, int height, int tile)
{
    int across = width / tile, down = height / tile;
    for (int t = 0; t < across * down; t++) { /* parallel */
        double *corner = a + t / across * tile * width + t % across * tile;
        for (int y = 0; y < tile; y++)
            for (int x = 0; x < tile; x++)
                corner[y * width + x] += sin(t + x * y);
    }
}

static void by_blocks(double *a, int count, int block)
{
    for (int first = 0; first < count; first += block) /* parallel */
        for (int k = first; k < first + block && k < count; k++)
            a[k] += cos(a[k] + first);
}

/* An insertion sort stays in its row, unless its search runs on into the row before. */
static void sort_rows(int rows)
{
    int(*cells)[40] = allocate((rows + 1) * sizeof *cells), *flat = cells[1];
    for (int k = 0; k < rows * 40; k++)
        flat[k] = (int)(k * 2654435761U >> 20);
    for (int row = 1; row <= rows; row++) /* parallel */
        for (int next = 1; next < 40; next++) {
            int value = cells[row][next], at = next;
            for (; at > 0 && cells[row][at - 1] > value; at--)
                cells[row][at] = cells[row][at - 1];
            cells[row][at] = value;
        }
    show("sorted", flat, rows * sizeof *cells);
    for (int row = 0; row < rows; row++) /* serial */
        for (int next = 1; next < 40; next++) {
            int value = flat[row * 40 + next], at = next;
            for (; at > -2 && flat[row * 40 + at - 1] > value; at--)
                flat[row * 40 + at] = flat[row * 40 + at - 1];
            flat[row * 40 + at] = value;
        }
    show("spilled", cells, (rows + 1) * sizeof *cells);
}

int main(void)
{
    Image *a = image_new(size(160), size(90)), *b = image_new(size(160), size(90));
    for (int k = 0; k < a->width * a->height * a->channels; k++) /* parallel */
        a->pixels[k] = k * 2654435761U >> 24;
    blur(b, a, 2);
    blur(a, b, 1);
    flip(a);
    show("image", a->pixels, 160 * 90 * 3);

    Matrix m = matrix_new(size(200), size(300)), n = matrix_new(size(200), size(300));
    smooth(&m, &n);
    smooth(&n, &m);
    smooth(&m, &m);
    show("matrix", m.at[100], 300 * sizeof(double));

    int count = size(3000);
    Sparse s = { count, allocate((count + 1) * sizeof(int)), allocate(count * 32 * sizeof(int)),
                 allocate(count * 32 * sizeof(double)) };
    for (int r = 0; r < count; r++) /* serial */
        s.start[r + 1] = s.start[r] + r % 32;
    for (int k = 0; k < s.start[count]; k++)
        s.column[k] = k * 7 % count;
    double *x = allocate(count * sizeof *x), *y = allocate(count * sizeof *y);
    scale_rows(&s);
    x[7] = 1;
    for (int step = 0; step < 4; step++) { /* serial */
        multiply(&s, x, y);
        double *old = x;
        x = y;
        y = old;
    }
    multiply(&s, x, x);
    show("sparse", x, count * sizeof *x);

    N = size(200);
    grid = allocate(N * N * sizeof *grid);
    next = allocate(N * N * sizeof *next);
    for (int step = 0; step < 5; step++)
        relax();
    by_columns(grid, N, N);
    by_blocks(grid, N * N, size(77));
    by_tiles(grid, N, N, size(16));
    for (i = 0; i < N * N; i++) /* parallel */
        total += log(2 + fabs(grid[i]));
    printf("grid %a %d %d\n", total, i, j);

    struct body *bodies = allocate(300 * sizeof *bodies);
    for (int k = 0; k < 300; k++)
        bodies[k] = (struct body){ k % 17, k % 29, 0, 0 };
    attract(bodies, size(300));
    show("bodies", bodies, 300 * sizeof *bodies);
    sort_rows(size(2000));
    return 0;
}
