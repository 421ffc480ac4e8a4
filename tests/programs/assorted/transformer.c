// The forward pass of a small transformer with causal multi-head attention over a prompt.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    int tokens, dim, heads, hidden, layers;
} Config;

typedef struct {
    float *qkv, *project, *up, *down;
} Weights;

static float *random_floats(size_t n, float scale)
{
    static unsigned seed = 1;
    float *p = malloc(n * sizeof(float));
    for (size_t i = 0; i < n; i++) {
        seed = seed * 1664525u + 1013904223u;
        p[i] = scale * ((seed >> 16) / 32768.0f - 1.0f);
    }
    return p;
}

static void rms_norm(float *out, const float *in, int rows, int dim)
{
    for (int t = 0; t < rows; t++, in += dim, out += dim) {
        float squares = 0.0f;
        for (int i = 0; i < dim; i++)
            squares += in[i] * in[i];
        float scale = 1.0f / sqrtf(squares / dim + 1e-5f);
        for (int i = 0; i < dim; i++)
            out[i] = in[i] * scale;
    }
}

static void linear(float *out, const float *in, const float *weight, int rows, int n_in, int n_out)
{
    for (int t = 0; t < rows; t++) {
        const float *x = in + t * n_in;
        for (int o = 0; o < n_out; o++) {
            const float *w = weight + o * n_in;
            float value = 0.0f;
            for (int i = 0; i < n_in; i++)
                value += x[i] * w[i];
            out[t * n_out + o] = value;
        }
    }
}

static void softmax(float *x, int n)
{
    float largest = x[0], sum = 0.0f;
    for (int i = 1; i < n; i++)
        largest = x[i] > largest ? x[i] : largest;
    for (int i = 0; i < n; i++) {
        x[i] = expf(x[i] - largest);
        sum += x[i];
    }
    for (int i = 0; i < n; i++)
        x[i] /= sum;
}

static void attention(float *out, const float *qkv, float *scores, const Config *c)
{
    int size = c->dim / c->heads, stride = 3 * c->dim;
    for (int h = 0; h < c->heads; h++) {
        const float *keys = qkv + c->dim + h * size, *values = keys + c->dim;
        for (int t = 0; t < c->tokens; t++) {
            const float *query = qkv + t * stride + h * size;
            float *mixed = out + t * c->dim + h * size;
            for (int s = 0; s <= t; s++) {
                float dot = 0.0f;
                for (int i = 0; i < size; i++)
                    dot += query[i] * keys[s * stride + i];
                scores[s] = dot / sqrtf(size);
            }
            softmax(scores, t + 1);
            for (int i = 0; i < size; i++)
                mixed[i] = 0.0f;
            for (int s = 0; s <= t; s++)
                for (int i = 0; i < size; i++)
                    mixed[i] += scores[s] * values[s * stride + i];
        }
    }
}

static void add(float *x, const float *y, int n)
{
    for (int i = 0; i < n; i++)
        x[i] += y[i];
}

int main(void)
{
#ifdef SMALL
    Config c = { .tokens = 16, .dim = 24, .heads = 2, .hidden = 48, .layers = 2 };
#else
    Config c = { .tokens = 384, .dim = 128, .heads = 4, .hidden = 384, .layers = 6 };
#endif
    int n = c.tokens * c.dim;
    float *x = random_floats(n, 1.0f);
    float *a = malloc(n * sizeof(float)), *b = malloc(n * sizeof(float));
    float *qkv = malloc(3 * n * sizeof(float)), *scores = malloc(c.tokens * sizeof(float));
    float *hidden = malloc(c.tokens * c.hidden * sizeof(float));
    for (int layer = 0; layer < c.layers; layer++) {
        Weights w;
        w.qkv = random_floats(3 * c.dim * c.dim, 0.15f);
        w.project = random_floats(c.dim * c.dim, 0.1f);
        w.up = random_floats(c.hidden * c.dim, 0.1f);
        w.down = random_floats(c.hidden * c.dim, 0.05f);

        rms_norm(a, x, c.tokens, c.dim);
        linear(qkv, a, w.qkv, c.tokens, c.dim, 3 * c.dim);
        attention(a, qkv, scores, &c);
        linear(b, a, w.project, c.tokens, c.dim, c.dim);
        add(x, b, n);

        rms_norm(a, x, c.tokens, c.dim);
        linear(hidden, a, w.up, c.tokens, c.dim, c.hidden);
        for (int i = 0; i < c.tokens * c.hidden; i++)
            hidden[i] /= 1.0f + expf(-hidden[i]);
        linear(b, hidden, w.down, c.tokens, c.hidden, c.dim);
        add(x, b, n);
        free(w.qkv);
        free(w.project);
        free(w.up);
        free(w.down);
    }
    double sum = 0;
    for (int i = 0; i < n; i++)
        sum += fabsf(x[i]);
    printf("sum %a, last %a\n", sum, x[n - 1]);
    free(x);
    free(a);
    free(b);
    free(qkv);
    free(scores);
    free(hidden);
    return 0;
}
