/* Boids: each bird steers by its neighbours, and all are updated in place. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    float x, y;
} Vec;
typedef struct {
    Vec position, velocity;
} Bird;

static Vec add(Vec a, Vec b)
{
    return (Vec){ a.x + b.x, a.y + b.y };
}

static Vec scale(Vec a, float k)
{
    return (Vec){ a.x * k, a.y * k };
}

static float length(Vec a)
{
    return sqrtf(a.x * a.x + a.y * a.y);
}

static Vec steer(const Bird *birds, int count, int self)
{
    Vec centre = { 0, 0 }, heading = { 0, 0 }, away = { 0, 0 };
    int near = 0;
    for (int other = 0; other < count; other++) {
        Vec offset = add(birds[other].position, scale(birds[self].position, -1));
        float distance = length(offset);
        if (other == self || distance > 60)
            continue;
        near++;
        centre = add(centre, offset);
        heading = add(heading, birds[other].velocity);
        if (distance < 15)
            away = add(away, scale(offset, -1));
    }
    if (near == 0)
        return away;
    return add(add(scale(centre, 0.005f / near), scale(heading, 0.05f / near)), scale(away, 0.05f));
}

int main(int argc, char **argv)
{
    int count = argc > 1 ? atoi(argv[1]) : 2000;
    Bird *birds = malloc(count * sizeof *birds);
    Vec *turns = malloc(count * sizeof *turns);
    for (int i = 0; i < count; i++) {
        birds[i].position.x = rand() % 1000;
        birds[i].position.y = rand() % 1000;
        birds[i].velocity.x = rand() % 7 - 3;
        birds[i].velocity.y = rand() % 7 - 3;
    }
    for (int frame = 0; frame < 40; frame++) {
        for (int i = 0; i < count; i++)
            turns[i] = steer(birds, count, i);
        for (int i = 0; i < count; i++) {
            Vec v = add(birds[i].velocity, turns[i]);
            birds[i].velocity = length(v) > 4 ? scale(v, 4 / length(v)) : v;
            birds[i].position = add(birds[i].position, birds[i].velocity);
        }
    }
    printf("%a %a\n", birds[0].position.x, birds[count - 1].velocity.y);
}
