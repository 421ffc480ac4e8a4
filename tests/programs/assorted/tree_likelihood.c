// Felsenstein's likelihood of a DNA alignment on a phylogenetic tree, for several branch scalings.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef SMALL
#define TAXA 8
#define SITES 120
#define TRIALS 3
#else
#define TAXA 48
#define SITES 6000
#define TRIALS 24
#endif
#define RATES 4

typedef struct node {
    struct node *left, *right;
    double branch;
    double *partial; /* [site][rate][base] */
} node;

static const double rate_of[RATES] = { 0.14, 0.48, 1.0, 2.38 };
static unsigned long long state = 31415;

static unsigned draw(unsigned limit)
{
    state = state * 6364136223846793005ULL + 1;
    return (unsigned)(state >> 35) % limit;
}

static node *evolve(int taxa, const char *ancestor)
{
    node *n = calloc(1, sizeof(node));
    char *bases = malloc(SITES);
    int percent = 2 + draw(12);
    n->branch = percent / 100.0;
    n->partial = calloc(SITES * RATES * 4, sizeof(double));
    for (int s = 0; s < SITES; s++)
        bases[s] = (int)draw(100) < percent ? (char)draw(4) : ancestor[s];
    if (taxa > 1) {
        int on_left = 1 + draw(taxa - 1);
        n->left = evolve(on_left, bases);
        n->right = evolve(taxa - on_left, bases);
    } else {
        for (int s = 0; s < SITES; s++)
            for (int r = 0; r < RATES; r++)
                n->partial[(s * RATES + r) * 4 + bases[s]] = 1.0;
    }
    free(bases);
    return n;
}

/* Kimura's two-parameter model. */
static void transition_matrices(double length, double p[RATES][4][4])
{
    for (int r = 0; r < RATES; r++) {
        double slow = exp(-length * rate_of[r]), fast = exp(-1.5 * length * rate_of[r]);
        for (int i = 0; i < 4; i++)
            for (int j = 0; j < 4; j++) {
                if ((i ^ j) & 1)
                    p[r][i][j] = 0.25 - 0.25 * slow;
                else
                    p[r][i][j] = 0.25 + 0.25 * slow + (i == j ? 0.5 : -0.5) * fast;
            }
    }
}

static void prune(node *n, double scale)
{
    double pl[RATES][4][4], pr[RATES][4][4];
    if (n->left == NULL)
        return;
    prune(n->left, scale);
    prune(n->right, scale);
    transition_matrices(n->left->branch * scale, pl);
    transition_matrices(n->right->branch * scale, pr);

    const double *a = n->left->partial, *b = n->right->partial;
    double *out = n->partial;
    for (int s = 0; s < SITES; s++) {
        for (int r = 0; r < RATES; r++) {
            for (int i = 0; i < 4; i++) {
                double from_left = 0, from_right = 0;
                for (int j = 0; j < 4; j++) {
                    from_left += pl[r][i][j] * a[j];
                    from_right += pr[r][i][j] * b[j];
                }
                *out++ = from_left * from_right;
            }
            a += 4;
            b += 4;
        }
    }
}

static double log_likelihood(node *root, double scale)
{
    double total = 0;
    prune(root, scale);
    for (int s = 0; s < SITES; s++) {
        double site = 0;
        for (int k = 0; k < RATES * 4; k++)
            site += root->partial[s * RATES * 4 + k];
        total += log(site / (RATES * 4));
    }
    return total;
}

static void free_tree(node *n)
{
    if (n == NULL)
        return;
    free_tree(n->left);
    free_tree(n->right);
    free(n->partial);
    free(n);
}

int main(void)
{
    static char origin[SITES];
    for (int s = 0; s < SITES; s++)
        origin[s] = (char)draw(4);
    node *root = evolve(TAXA, origin);
    double best = -HUGE_VAL, best_scale = 0;
    for (int trial = 1; trial <= TRIALS; trial++) {
        double scale = 2.0 * trial / TRIALS, value = log_likelihood(root, scale);
        if (value > best) {
            best = value;
            best_scale = scale;
        }
    }
    printf("log likelihood %a at scale %a\n", best, best_scale);
    free_tree(root);
    return 0;
}
