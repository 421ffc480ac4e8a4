/* Runs a batch through a small network of dense layers. */
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    int rows, cols;
    float *data;
} Matrix;

typedef struct {
    Matrix weights;
    float *bias;
} Layer;

static Matrix matrix_new(int rows, int cols)
{
    Matrix m = { rows, cols, malloc(sizeof(float) * rows * cols) };
    if (!m.data) {
        perror("malloc");
        exit(1);
    }
    return m;
}

static void matrix_fill(Matrix *m, unsigned seed)
{
    for (int i = 0; i < m->rows * m->cols; i++) {
        seed = seed * 1664525u + 1013904223u;
        m->data[i] = (seed >> 20) / 20480.0f - 0.1f;
    }
}

static float dot(const float *a, const float *b, int n)
{
    float sum = 0;
    while (n--)
        sum += *a++ * *b++;
    return sum;
}

static Matrix forward(const Layer *layer, const Matrix *in)
{
    Matrix out = matrix_new(in->rows, layer->weights.rows);
    for (int s = 0; s < in->rows; s++)
        for (int n = 0; n < out.cols; n++) {
            float v = layer->bias[n] + dot(&in->data[s * in->cols],
                                           &layer->weights.data[n * layer->weights.cols], in->cols);
            out.data[s * out.cols + n] = v > 0 ? v : 0.01f * v;
        }
    return out;
}

int main(void)
{
    int sizes[] = { 196, 128, 64, 10 };
    Layer layers[3];
    for (int l = 0; l < 3; l++) {
        layers[l].weights = matrix_new(sizes[l + 1], sizes[l]);
        layers[l].bias = calloc(sizes[l + 1], sizeof(float));
        matrix_fill(&layers[l].weights, l + 1);
    }
    Matrix batch = matrix_new(300, sizes[0]);
    matrix_fill(&batch, 99);
    for (int l = 0; l < 3; l++) {
        Matrix next = forward(&layers[l], &batch);
        free(batch.data);
        batch = next;
    }
    double total = 0;
    for (int i = 0; i < batch.rows * batch.cols; i++)
        total += batch.data[i];
    printf("%.9g\n", total);
    return 0;
}
