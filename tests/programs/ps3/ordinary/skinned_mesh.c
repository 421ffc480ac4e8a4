/* Animates a mesh: each vertex follows two bones, and is then lit. */
#include <math.h>
#include <stdio.h>

#define VERTICES 20000
#define BONES 24

typedef struct {
    float x, y, z;
} vec3;
typedef struct {
    float m[3][4];
} transform;
typedef struct {
    vec3 position, normal;
    unsigned char bone[2];
    float weight;
} vertex;

static vertex mesh[VERTICES];
static transform bones[BONES];
static vec3 posed[VERTICES];
static float brightness[VERTICES];

static vec3 apply(const transform *t, vec3 v, float w)
{
    vec3 r;
    r.x = t->m[0][0] * v.x + t->m[0][1] * v.y + t->m[0][2] * v.z + t->m[0][3] * w;
    r.y = t->m[1][0] * v.x + t->m[1][1] * v.y + t->m[1][2] * v.z + t->m[1][3] * w;
    r.z = t->m[2][0] * v.x + t->m[2][1] * v.y + t->m[2][2] * v.z + t->m[2][3] * w;
    return r;
}

static vec3 mix(vec3 a, vec3 b, float t)
{
    return (vec3){ a.x + (b.x - a.x) * t, a.y + (b.y - a.y) * t, a.z + (b.z - a.z) * t };
}

static float dot(vec3 a, vec3 b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

int main(void)
{
    const vec3 light = { 0.6f, 0.0f, 0.8f };
    for (int i = 0; i < VERTICES; i++) {
        mesh[i].position = (vec3){ i % 100 * 0.1f, i / 100 * 0.1f, i % 7 * 0.05f };
        mesh[i].normal = (vec3){ i % 5 - 2.0f, i % 3 - 1.0f, 1.0f };
        mesh[i].bone[0] = i * BONES / VERTICES;
        mesh[i].bone[1] = (mesh[i].bone[0] + 1) % BONES;
        mesh[i].weight = i % 64 / 64.0f;
    }
    double total = 0;
    for (int frame = 0; frame < 12; frame++) {
        for (int b = 0; b < BONES; b++) {
            float s = 0.002f * frame * b, c = sqrtf(1 - s * s);
            bones[b] = (transform){ { { c, -s, 0, 0.1f * b }, { s, c, 0, 0 }, { 0, 0, 1, s } } };
        }
        for (int i = 0; i < VERTICES; i++) {
            const vertex *v = &mesh[i];
            const transform *a = &bones[v->bone[0]], *b = &bones[v->bone[1]];
            posed[i] = mix(apply(a, v->position, 1), apply(b, v->position, 1), v->weight);
            vec3 normal = mix(apply(a, v->normal, 0), apply(b, v->normal, 0), v->weight);
            float facing = dot(normal, light) / sqrtf(dot(normal, normal));
            brightness[i] = facing > 0 ? 0.2f + 0.8f * facing : 0.2f;
        }
        for (int i = frame; i < VERTICES; i += 97)
            total += posed[i].x + posed[i].y + posed[i].z + brightness[i];
    }
    printf("%.5f\n", total);
    return 0;
}
