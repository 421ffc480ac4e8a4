/* Iterations that keep to memory of their own, where that takes some seeing. */
#include "common.h"

enum { SIDE = 24, COUNT = 12, SAMPLES = 200 };

struct replica {
    struct {
        uint64_t state;
    } generator;
    signed char (*spins)[SIDE];
    int flips;
};

static void sweep(struct replica *replica)
{
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++) {
            int field = replica->spins[(y + 1) % SIDE][x] + replica->spins[y][(x + 1) % SIDE];
            if (field <= 0)
                replica->generator.state = replica->generator.state * 6364136223846793005U + 1;
            if (field > 0 || replica->generator.state >> 63) {
                replica->spins[y][x] = replica->spins[y][x] > 0 ? -1 : 1;
                replica->flips++;
            }
        }
}

/* The records change, but not the pointers in them. In the last round two share their spins. */
static void replicas(int rounds)
{
    struct replica ladder[COUNT];
    for (int r = 0; r < COUNT; r++)
        ladder[r] = (struct replica){ { r }, allocate(SIDE * SIDE), 0 };
    for (int round = 0; round < rounds; round++) {
        ladder[3].spins = ladder[round == rounds - 1 ? 9 : 3].spins;
        for (int r = 0; r < COUNT; r++) /* parallel */
            for (int s = 0; s < 20; s++)
                sweep(&ladder[r]);
        for (int r = 0; r < COUNT; r++) {
            printf("%d ", ladder[r].flips);
            show("spins", ladder[r].spins, SIDE * SIDE);
        }
    }
}

static void splat(float *trace, float position, int end)
{
    int middle = (int)position;
    for (int k = middle - 6; k <= middle + 6; k++) {
        if (k < 0 || k >= end)
            continue;
        trace[k] += 1 / (1 + (k - position) * (k - position));
    }
}

/* Only the tests keep a splat in its row. */
static void splats(int rows, const float *positions)
{
    float *traces = allocate((rows + 1) * SAMPLES * sizeof *traces);
    for (int row = 0; row < rows; row++) /* parallel */
        for (int i = 0; i < SAMPLES; i++)
            splat(traces + row * SAMPLES, positions[i] * (row % 3 + 1), SAMPLES);
    show("traces", traces, rows * SAMPLES * sizeof *traces);
    for (int row = 0; row < rows; row++)
        for (int i = 0; i < SAMPLES; i++)
            splat(traces + row * SAMPLES, positions[i] * (row % 3 + 1), SAMPLES + 1);
    show("one too far", traces, rows * SAMPLES * sizeof *traces);
}

int main(void)
{
    replicas(size(3));
    float positions[SAMPLES];
    for (int i = 0; i < SAMPLES; i++)
        positions[i] = i * 0.77F - 9;
    splats(size(100), positions);
}
