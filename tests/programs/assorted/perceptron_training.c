// Trains a three-layer perceptron on synthetic classes by minibatch gradient descent with momentum.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef SMALL
enum { INPUTS = 24, HIDDEN = 20, CLASSES = 10, BATCH = 16, SAMPLES = 64, EPOCHS = 2 };
#else
enum { INPUTS = 256, HIDDEN = 192, CLASSES = 10, BATCH = 64, SAMPLES = 1024, EPOCHS = 4 };
#endif
enum { LAYERS = 3 };

typedef struct Layer {
    int in, out, relu;
    float *w, *b, *dw, *db, *vw;
    float *act, *grad;
} Layer;

static uint32_t rng = 88172645;

static float noise(void)
{
    rng ^= rng << 13;
    rng ^= rng >> 17;
    rng ^= rng << 5;
    return (float)(rng >> 8) / 8388608.0f - 1.0f;
}

static void layer_init(Layer *l, int in, int out, int relu)
{
    l->in = in;
    l->out = out;
    l->relu = relu;
    l->w = calloc(in * out, sizeof(float));
    l->dw = calloc(in * out, sizeof(float));
    l->vw = calloc(in * out, sizeof(float));
    l->b = calloc(out, sizeof(float));
    l->db = calloc(out, sizeof(float));
    l->act = calloc(BATCH * out, sizeof(float));
    l->grad = calloc(BATCH * out, sizeof(float));
    for (int i = 0; i < in * out; i++)
        l->w[i] = noise() * sqrtf(3.0f / in);
}

static void forward(Layer *l, const float *x)
{
    for (int n = 0; n < BATCH; n++)
        for (int o = 0; o < l->out; o++) {
            float sum = l->b[o];
            for (int i = 0; i < l->in; i++)
                sum += l->w[o * l->in + i] * x[n * l->in + i];
            l->act[n * l->out + o] = l->relu && sum < 0 ? 0 : sum;
        }
}

static void backward(Layer *l, const float *x, float *dx)
{
    memset(l->dw, 0, sizeof(float) * l->in * l->out);
    memset(l->db, 0, sizeof(float) * l->out);
    if (l->relu)
        for (int i = 0; i < BATCH * l->out; i++)
            if (l->act[i] <= 0)
                l->grad[i] = 0;
    for (int n = 0; n < BATCH; n++)
        for (int o = 0; o < l->out; o++) {
            float g = l->grad[n * l->out + o];
            l->db[o] += g;
            for (int i = 0; i < l->in; i++)
                l->dw[o * l->in + i] += g * x[n * l->in + i];
        }
    if (!dx)
        return;
    for (int n = 0; n < BATCH; n++)
        for (int i = 0; i < l->in; i++) {
            float sum = 0;
            for (int o = 0; o < l->out; o++)
                sum += l->grad[n * l->out + o] * l->w[o * l->in + i];
            dx[n * l->in + i] = sum;
        }
}

static void update(Layer *l, float rate)
{
    for (int i = 0; i < l->in * l->out; i++) {
        l->vw[i] = 0.9f * l->vw[i] - rate * l->dw[i];
        l->w[i] += l->vw[i];
    }
    for (int o = 0; o < l->out; o++)
        l->b[o] -= rate * l->db[o];
}

static float cross_entropy(Layer *l, const int *labels)
{
    float loss = 0;
    for (int n = 0; n < BATCH; n++) {
        float *z = l->act + n * CLASSES, *g = l->grad + n * CLASSES, top = z[0], total = 0;
        for (int c = 1; c < CLASSES; c++)
            if (z[c] > top)
                top = z[c];
        for (int c = 0; c < CLASSES; c++)
            total += g[c] = expf(z[c] - top);
        loss -= logf(g[labels[n]] / total);
        for (int c = 0; c < CLASSES; c++)
            g[c] = (g[c] / total - (c == labels[n])) / BATCH;
    }
    return loss;
}

int main(void)
{
    static float data[SAMPLES * INPUTS];
    static int labels[SAMPLES];
    Layer net[LAYERS];
    for (int n = 0; n < SAMPLES; n++) {
        labels[n] = n * 7 % CLASSES;
        for (int i = 0; i < INPUTS; i++)
            data[n * INPUTS + i] = noise() + (i % CLASSES == labels[n] ? 0.5f : 0.0f);
    }
    layer_init(&net[0], INPUTS, HIDDEN, 1);
    layer_init(&net[1], HIDDEN, HIDDEN / 2, 1);
    layer_init(&net[2], HIDDEN / 2, CLASSES, 0);
    for (int epoch = 0; epoch < EPOCHS; epoch++) {
        float loss = 0;
        for (int first = 0; first < SAMPLES; first += BATCH) {
            const float *x = data + first * INPUTS;
            for (int k = 0; k < LAYERS; k++)
                forward(&net[k], k ? net[k - 1].act : x);
            loss += cross_entropy(&net[LAYERS - 1], labels + first);
            for (int k = LAYERS - 1; k >= 0; k--) {
                backward(&net[k], k ? net[k - 1].act : x, k ? net[k - 1].grad : NULL);
                update(&net[k], 0.03f);
            }
        }
        printf("epoch %d loss %a\n", epoch, loss / SAMPLES);
    }
    for (Layer *l = net; l < net + LAYERS; l++) {
        free(l->w);
        free(l->b);
        free(l->dw);
        free(l->db);
        free(l->vw);
        free(l->act);
        free(l->grad);
    }
    return 0;
}
