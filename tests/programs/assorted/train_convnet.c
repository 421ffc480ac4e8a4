// Trains a small convolutional network (conv, ReLU, max-pool, dense, softmax)
// with minibatch momentum SGD to tell the direction of noisy stripes.
#include <math.h>
#include <stdio.h>
#include <string.h>

#ifdef SMALL
#define N_TRAIN 64
#define N_TEST 16
#define EPOCHS 2
#else
#define N_TRAIN 1536
#define N_TEST 400
#define EPOCHS 6
#endif
#define BATCH 32
#define IMG 28
#define K 5
#define CONV (IMG - K + 1)
#define POOL (CONV / 2)
#define FILTERS 12
#define FLAT (FILTERS * POOL * POOL)
#define CLASSES 8

typedef struct {
  float conv_w[FILTERS][K][K], conv_b[FILTERS];
  float fc_w[CLASSES][FLAT], fc_b[CLASSES];
} Params;

typedef struct {
  float conv[FILTERS][CONV][CONV];
  float pooled[FLAT];
  int source[FLAT];  // where in its map each pooled value came from
  float prob[CLASSES];
} Activations;

typedef struct {
  float pixel[IMG][IMG];
  int label;
} Sample;

static Sample data[N_TRAIN + N_TEST];
static Params net, grad, velocity;
static unsigned rngState = 42;

static float randf(void) {
  rngState = rngState * 1664525u + 1013904223u;
  return (rngState >> 8) / 16777216.0f;
}

static void makeSample(Sample *s) {
  s->label = (int)(randf() * CLASSES);
  float angle = (s->label + 0.8f * randf()) * 3.14159265f / CLASSES;
  float freq = 0.6f + 0.5f * randf();
  float phase = 6.28f * randf();
  for (int y = 0; y < IMG; y++)
    for (int x = 0; x < IMG; x++)
      s->pixel[y][x] = 0.5f * sinf(freq * (x * cosf(angle) + y * sinf(angle)) + phase) + randf() - 0.5f;
}

static int forward(const Params *p, const Sample *s, Activations *a) {
  for (int f = 0; f < FILTERS; f++)
    for (int y = 0; y < CONV; y++)
      for (int x = 0; x < CONV; x++) {
        float sum = p->conv_b[f];
        for (int i = 0; i < K; i++)
          for (int j = 0; j < K; j++) sum += p->conv_w[f][i][j] * s->pixel[y + i][x + j];
        a->conv[f][y][x] = sum > 0 ? sum : 0;
      }
  int n = 0;
  for (int f = 0; f < FILTERS; f++)
    for (int y = 0; y < CONV; y += 2)
      for (int x = 0; x < CONV; x += 2, n++) {
        a->pooled[n] = -1;
        for (int i = y; i < y + 2; i++)
          for (int j = x; j < x + 2; j++)
            if (a->conv[f][i][j] > a->pooled[n]) {
              a->pooled[n] = a->conv[f][i][j];
              a->source[n] = i * CONV + j;
            }
      }
  int best = 0;
  for (int c = 0; c < CLASSES; c++) {
    float z = p->fc_b[c];
    for (int i = 0; i < FLAT; i++) z += p->fc_w[c][i] * a->pooled[i];
    a->prob[c] = z;
    if (z > a->prob[best]) best = c;
  }
  float top = a->prob[best], total = 0;
  for (int c = 0; c < CLASSES; c++) total += a->prob[c] = expf(a->prob[c] - top);
  for (int c = 0; c < CLASSES; c++) a->prob[c] /= total;
  return best;
}

static void backward(const Params *p, const Sample *s, const Activations *a, Params *g) {
  float dPool[FLAT] = {0};
  for (int c = 0; c < CLASSES; c++) {
    float d = a->prob[c] - (c == s->label);
    g->fc_b[c] += d;
    for (int i = 0; i < FLAT; i++) {
      g->fc_w[c][i] += d * a->pooled[i];
      dPool[i] += d * p->fc_w[c][i];
    }
  }
  for (int n = 0; n < FLAT; n++) {
    if (a->pooled[n] <= 0) continue;
    int f = n / (POOL * POOL), y = a->source[n] / CONV, x = a->source[n] % CONV;
    g->conv_b[f] += dPool[n];
    for (int i = 0; i < K; i++)
      for (int j = 0; j < K; j++) g->conv_w[f][i][j] += dPool[n] * s->pixel[y + i][x + j];
  }
}

static void sgd(float *w, float *v, const float *g, int n) {
  for (int i = 0; i < n; i++) {
    v[i] = 0.9f * v[i] - 0.02f * g[i] / BATCH;
    w[i] += v[i];
  }
}

int main(void) {
  Activations act;
  for (int i = 0; i < N_TRAIN + N_TEST; i++) makeSample(&data[i]);
  for (int f = 0; f < FILTERS; f++)
    for (int i = 0; i < K * K; i++) net.conv_w[f][i / K][i % K] = 0.4f * (randf() - 0.5f);
  for (int c = 0; c < CLASSES; c++)
    for (int i = 0; i < FLAT; i++) net.fc_w[c][i] = 0.04f * (randf() - 0.5f);

  for (int epoch = 1; epoch <= EPOCHS; epoch++) {
    double loss = 0;
    for (int start = 0; start < N_TRAIN; start += BATCH) {
      memset(&grad, 0, sizeof grad);
      for (int i = start; i < start + BATCH; i++) {
        forward(&net, &data[i], &act);
        loss -= log(act.prob[data[i].label] + 1e-9);
        backward(&net, &data[i], &act, &grad);
      }
      for (int f = 0; f < FILTERS; f++)
        for (int i = 0; i < K; i++) sgd(net.conv_w[f][i], velocity.conv_w[f][i], grad.conv_w[f][i], K);
      for (int c = 0; c < CLASSES; c++) sgd(net.fc_w[c], velocity.fc_w[c], grad.fc_w[c], FLAT);
      sgd(net.conv_b, velocity.conv_b, grad.conv_b, FILTERS);
      sgd(net.fc_b, velocity.fc_b, grad.fc_b, CLASSES);
    }
    printf("epoch %d loss %.5f\n", epoch, loss / N_TRAIN);
  }

  int correct = 0;
  double checksum = 0;
  for (int i = N_TRAIN; i < N_TRAIN + N_TEST; i++) {
    correct += forward(&net, &data[i], &act) == data[i].label;
    for (int c = 0; c < CLASSES; c++) checksum += act.prob[c] * (1 + (i + 3 * c) % 17);
  }
  printf("test accuracy %d/%d\nchecksum %.6f\n", correct, N_TEST, checksum);
  return 0;
}
