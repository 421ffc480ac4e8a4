// Classifies points by their k nearest neighbours after standardizing the features.
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define K 7
#define NUM_CLASSES 6

typedef struct {
    size_t count, dims;
    float **rows;
    int *labels;
} Dataset;

typedef struct {
    float distance;
    int label;
} Neighbour;

static Dataset *dataset_generate(size_t count, size_t dims)
{
    Dataset *set = malloc(sizeof(Dataset));
    set->count = count;
    set->dims = dims;
    set->rows = malloc(count * sizeof(float *));
    set->labels = malloc(count * sizeof(int));
    for (size_t i = 0; i < count; i++) {
        set->rows[i] = malloc(dims * sizeof(float));
        set->labels[i] = rand() % NUM_CLASSES;
        for (size_t d = 0; d < dims; d++) {
            float centre = (float)((set->labels[i] + 1) * (d + 3) % 7) * 0.08f;
            set->rows[i][d] = (centre + (float)(rand() % 1000) / 1000.0f) * (1 + d % 5);
        }
    }
    return set;
}

static void dataset_free(Dataset *set)
{
    for (size_t i = 0; i < set->count; i++)
        free(set->rows[i]);
    free(set->rows);
    free(set->labels);
    free(set);
}

static void standardize(Dataset *train, Dataset *test)
{
    for (size_t d = 0; d < train->dims; d++) {
        double sum = 0, squares = 0;
        for (size_t i = 0; i < train->count; i++) {
            sum += train->rows[i][d];
            squares += train->rows[i][d] * train->rows[i][d];
        }
        float mean = sum / train->count, spread = sqrt(squares / train->count - mean * mean);
        for (size_t i = 0; i < train->count; i++)
            train->rows[i][d] = (train->rows[i][d] - mean) / spread;
        for (size_t i = 0; i < test->count; i++)
            test->rows[i][d] = (test->rows[i][d] - mean) / spread;
    }
}

static float euclidean(const float *a, const float *b, size_t dims)
{
    float sum = 0.0f;
    while (dims--) {
        float d = *a++ - *b++;
        sum += d * d;
    }
    return sqrtf(sum);
}

static int classify(const Dataset *train, const float *point, float *nearest)
{
    Neighbour best[K];
    int votes[NUM_CLASSES] = { 0 }, winner = 0;
    for (int k = 0; k < K; k++)
        best[k] = (Neighbour){ FLT_MAX, 0 };
    for (size_t i = 0; i < train->count; i++) {
        float distance = euclidean(point, train->rows[i], train->dims);
        if (distance >= best[K - 1].distance)
            continue;
        int k = K - 1;
        for (; k > 0 && best[k - 1].distance > distance; k--)
            best[k] = best[k - 1];
        best[k].distance = distance;
        best[k].label = train->labels[i];
    }
    for (int k = 0; k < K; k++)
        votes[best[k].label]++;
    for (int c = 1; c < NUM_CLASSES; c++)
        if (votes[c] > votes[winner])
            winner = c;
    *nearest = best[0].distance;
    return winner;
}

int main(void)
{
#ifdef SMALL
    size_t train_count = 300, test_count = 40, dims = 12;
#else
    size_t train_count = 8000, test_count = 900, dims = 48;
#endif
    srand(42);
    Dataset *train = dataset_generate(train_count, dims);
    Dataset *test = dataset_generate(test_count, dims);
    int confusion[NUM_CLASSES][NUM_CLASSES] = { { 0 } };
    double total_nearest = 0;
    standardize(train, test);
    for (size_t i = 0; i < test->count; i++) {
        float nearest;
        int guess = classify(train, test->rows[i], &nearest);
        confusion[test->labels[i]][guess]++;
        total_nearest += nearest;
    }
    for (int c = 0; c < NUM_CLASSES; c++) {
        for (int g = 0; g < NUM_CLASSES; g++)
            printf("%5d", confusion[c][g]);
        putchar('\n');
    }
    printf("mean distance to the nearest %a\n", total_nearest / test->count);
    dataset_free(train);
    dataset_free(test);
    return 0;
}
