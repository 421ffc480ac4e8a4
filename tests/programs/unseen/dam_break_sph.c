// Two-dimensional dam break with weakly compressible SPH and a cell list.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef SMALL
#define COLS 10
#define ROWS 12
#define STEPS 15
#else
#define COLS 60
#define ROWS 80
#define STEPS 380
#endif
#define N (COLS * ROWS)
#define CELLS_X (COLS * 3 / 2)
#define CELLS_Y (ROWS / 2)

typedef struct { float x, y; } Vec2;
typedef struct {
    Vec2 pos, vel, acc;
    float rho, pressure;
    int next;
} Particle;

static const float DX = 0.01f, H = 0.025f, RHO0 = 1000.0f, SOUND = 25.0f, DT = 2.5e-4f;
static const float MASS = 0.1f;
static int head[CELLS_Y][CELLS_X];

static int cellOf(float v, int cells) {
    int c = (int)(v / H);
    return c < 0 ? 0 : c >= cells ? cells - 1 : c;
}

static void binParticles(Particle *p) {
    for (int y = 0; y < CELLS_Y; y++)
        for (int x = 0; x < CELLS_X; x++) head[y][x] = -1;
    for (int i = 0; i < N; i++) {
        int *cell = &head[cellOf(p[i].pos.y, CELLS_Y)][cellOf(p[i].pos.x, CELLS_X)];
        p[i].next = *cell;
        *cell = i;
    }
}

static int neighbours(const Particle *p, int i, int *out, int capacity) {
    int cx = cellOf(p[i].pos.x, CELLS_X), cy = cellOf(p[i].pos.y, CELLS_Y), n = 0;
    for (int y = cy - 1; y <= cy + 1; y++)
        for (int x = cx - 1; x <= cx + 1; x++) {
            if (x < 0 || y < 0 || x >= CELLS_X || y >= CELLS_Y) continue;
            for (int j = head[y][x]; j >= 0; j = p[j].next) {
                float dx = p[i].pos.x - p[j].pos.x, dy = p[i].pos.y - p[j].pos.y;
                if (dx * dx + dy * dy < H * H && n < capacity) out[n++] = j;
            }
        }
    return n;
}

static void computeDensity(Particle *p) {
    for (int i = 0; i < N; i++) {
        int near[96], n = neighbours(p, i, near, 96);
        float sum = 0;
        for (int k = 0; k < n; k++) {
            float dx = p[i].pos.x - p[near[k]].pos.x, dy = p[i].pos.y - p[near[k]].pos.y;
            float w = 1 - (dx * dx + dy * dy) / (H * H);
            sum += w * w * w;
        }
        p[i].rho = MASS * sum * 4 / (3.14159265f * H * H);
        p[i].pressure = fmaxf(0, SOUND * SOUND * (p[i].rho - RHO0));
    }
}

static void computeForces(Particle *p) {
    for (int i = 0; i < N; i++) {
        int near[96], n = neighbours(p, i, near, 96);
        Vec2 a = {0, -9.81f};
        for (int k = 0; k < n; k++) {
            const Particle *q = &p[near[k]];
            if (near[k] == i) continue;
            float dx = p[i].pos.x - q->pos.x, dy = p[i].pos.y - q->pos.y;
            float r = sqrtf(dx * dx + dy * dy) + 1e-6f, w = 1 - r / H;
            float closing = (p[i].vel.x - q->vel.x) * dx + (p[i].vel.y - q->vel.y) * dy;
            float term = p[i].pressure / (p[i].rho * p[i].rho) + q->pressure / (q->rho * q->rho);
            if (closing < 0) term -= 0.1f * SOUND * H * closing / (RHO0 * (r * r + 0.01f * H * H));
            float f = MASS * term * 30 / (3.14159265f * H * H * H) * w * w / r;
            a.x += f * dx;
            a.y += f * dy;
        }
        p[i].acc = a;
    }
}

static void advance(Particle *p) {
    const float wall = CELLS_X * H, stiffness = 4e5f;
    for (int i = 0; i < N; i++) {
        if (p[i].pos.x < 0) p[i].acc.x -= stiffness * p[i].pos.x;
        if (p[i].pos.x > wall) p[i].acc.x -= stiffness * (p[i].pos.x - wall);
        if (p[i].pos.y < 0) p[i].acc.y -= stiffness * p[i].pos.y;
        p[i].vel.x += DT * p[i].acc.x;
        p[i].vel.y += DT * p[i].acc.y;
        p[i].pos.x += DT * p[i].vel.x;
        p[i].pos.y += DT * p[i].vel.y;
    }
}

int main(void) {
    Particle *p = calloc(N, sizeof(Particle));
    if (!p) return 1;
    for (int i = 0; i < N; i++)
        p[i].pos = (Vec2){DX * (i % COLS + 0.02f * (i * 7 % 5)), DX * (i / COLS)};

    for (int step = 0; step < STEPS; step++) {
        binParticles(p);
        computeDensity(p);
        computeForces(p);
        advance(p);
    }

    double kinetic = 0, check = 0;
    float front = 0, peak = 0;
    for (int i = 0; i < N; i++) {
        kinetic += 0.5 * MASS * (p[i].vel.x * p[i].vel.x + p[i].vel.y * p[i].vel.y);
        front = fmaxf(front, p[i].pos.x);
        peak = fmaxf(peak, p[i].pressure);
        check += p[i].pos.x + 3.0 * p[i].pos.y;
    }
    printf("front %.4f m, peak pressure %.0f Pa\n", front, peak);
    printf("kinetic energy %.4f J/m\nchecksum %.5f\n", kinetic, check);
    free(p);
    return 0;
}
