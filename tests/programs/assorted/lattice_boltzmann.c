// Flow past a cylinder in a channel, by the D2Q9 lattice Boltzmann method.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define NSPEEDS 9

typedef struct {
    int nx, ny, steps;
    float density, accel, omega;
} t_param;

typedef struct {
    float speeds[NSPEEDS];
} t_speed;

static const int cx[NSPEEDS] = { 0, 1, 0, -1, 0, 1, -1, -1, 1 };
static const int cy[NSPEEDS] = { 0, 0, 1, 0, -1, 1, 1, -1, -1 };
static const int opposite[NSPEEDS] = { 0, 3, 4, 1, 2, 7, 8, 5, 6 };
static const float weight[NSPEEDS] = { 4.f / 9,  1.f / 9,  1.f / 9,  1.f / 9, 1.f / 9,
                                       1.f / 36, 1.f / 36, 1.f / 36, 1.f / 36 };

static void accelerate(const t_param p, t_speed *cells, const int *obstacles)
{
    float w1 = p.density * p.accel / 9.f, w2 = p.density * p.accel / 36.f;
    for (int y = 0; y < p.ny; y++) {
        t_speed *c = &cells[y * p.nx + 1];
        if (!obstacles[y * p.nx + 1] && c->speeds[3] > w1 && c->speeds[6] > w2 &&
            c->speeds[7] > w2) {
            c->speeds[1] += w1;
            c->speeds[5] += w2;
            c->speeds[8] += w2;
            c->speeds[3] -= w1;
            c->speeds[6] -= w2;
            c->speeds[7] -= w2;
        }
    }
}

static void propagate(const t_param p, const t_speed *cells, t_speed *tmp)
{
    for (int y = 0; y < p.ny; y++)
        for (int x = 0; x < p.nx; x++)
            for (int k = 0; k < NSPEEDS; k++) {
                int from_x = (x - cx[k] + p.nx) % p.nx;
                int from_y = (y - cy[k] + p.ny) % p.ny;
                tmp[y * p.nx + x].speeds[k] = cells[from_y * p.nx + from_x].speeds[k];
            }
}

static void collide(const t_param p, t_speed *cells, const t_speed *tmp, const int *obstacles)
{
    for (int y = 0; y < p.ny; y++) {
        for (int x = 0; x < p.nx; x++) {
            int at = y * p.nx + x;
            if (obstacles[at]) {
                for (int k = 0; k < NSPEEDS; k++)
                    cells[at].speeds[k] = tmp[at].speeds[opposite[k]];
                continue;
            }
            float rho = 0.f, ux = 0.f, uy = 0.f;
            for (int k = 0; k < NSPEEDS; k++) {
                rho += tmp[at].speeds[k];
                ux += cx[k] * tmp[at].speeds[k];
                uy += cy[k] * tmp[at].speeds[k];
            }
            ux /= rho;
            uy /= rho;
            float usq = ux * ux + uy * uy;
            for (int k = 0; k < NSPEEDS; k++) {
                float u = cx[k] * ux + cy[k] * uy;
                float eq = weight[k] * rho * (1.f + 3.f * u + 4.5f * u * u - 1.5f * usq);
                cells[at].speeds[k] = tmp[at].speeds[k] + p.omega * (eq - tmp[at].speeds[k]);
            }
        }
    }
}

static float mean_velocity(const t_param p, const t_speed *cells, const int *obstacles)
{
    float total = 0.f;
    int open = 0;
    for (int i = 0; i < p.nx * p.ny; i++) {
        if (obstacles[i])
            continue;
        float rho = 0.f, ux = 0.f, uy = 0.f;
        for (int k = 0; k < NSPEEDS; k++) {
            rho += cells[i].speeds[k];
            ux += cx[k] * cells[i].speeds[k];
            uy += cy[k] * cells[i].speeds[k];
        }
        total += sqrtf(ux * ux + uy * uy) / rho;
        open++;
    }
    return total / open;
}

int main(void)
{
#ifdef SMALL
    t_param p = { 48, 24, 40, 0.1f, 0.005f, 1.7f };
#else
    t_param p = { 320, 128, 200, 0.1f, 0.005f, 1.7f };
#endif
    t_speed *cells = malloc(sizeof(t_speed) * p.nx * p.ny);
    t_speed *tmp = malloc(sizeof(t_speed) * p.nx * p.ny);
    int *obstacles = malloc(sizeof(int) * p.nx * p.ny);
    if (!cells || !tmp || !obstacles)
        return 1;
    for (int y = 0; y < p.ny; y++)
        for (int x = 0; x < p.nx; x++) {
            int dx = x - p.nx / 4, dy = y - p.ny / 2 - 1, r = p.ny / 8;
            obstacles[y * p.nx + x] = y == 0 || y == p.ny - 1 || dx * dx + dy * dy < r * r;
            for (int k = 0; k < NSPEEDS; k++)
                cells[y * p.nx + x].speeds[k] = p.density * weight[k];
        }
    for (int t = 1; t <= p.steps; t++) {
        accelerate(p, cells, obstacles);
        propagate(p, cells, tmp);
        collide(p, cells, tmp, obstacles);
        if (t % 40 == 0)
            printf("step %d: mean velocity %a\n", t, mean_velocity(p, cells, obstacles));
    }
    free(cells);
    free(tmp);
    free(obstacles);
    return 0;
}
