// Smith-Waterman scores with affine gaps of one protein against a database, and the best hits.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef SMALL
#define DB_SIZE 40
#define QUERY_LEN 50
#else
#define DB_SIZE 900
#define QUERY_LEN 280
#endif
#define GAP_OPEN 11
#define GAP_EXTEND 1
#define MAX(a, b) ((a) > (b) ? (a) : (b))

struct sequence {
    char *residues;
    int length;
};

struct hit {
    int index, score, query_end, subject_end;
};

static int substitution[20][20];
static unsigned long long seed = 2463534242UL;

static int random_below(int n)
{
    seed = seed * 6364136223846793005UL + 1442695040888963407UL;
    return (int)((seed >> 33) % n);
}

static struct sequence random_protein(int length)
{
    struct sequence s = { malloc(length + 1), length };
    for (int i = 0; i < length; i++)
        s.residues[i] = 'A' + random_below(20);
    s.residues[length] = '\0';
    return s;
}

static void align(const struct sequence *query, const struct sequence *subject, struct hit *hit)
{
    int *h = calloc(query->length + 1, sizeof(int));
    int *e = calloc(query->length + 1, sizeof(int));
    hit->score = hit->query_end = hit->subject_end = 0;
    for (int i = 1; i <= subject->length; i++) {
        const int *scores = substitution[subject->residues[i - 1] - 'A'];
        int diagonal = 0, f = 0;
        for (int j = 1; j <= query->length; j++) {
            e[j] = MAX(e[j] - GAP_EXTEND, h[j] - GAP_OPEN);
            f = MAX(f - GAP_EXTEND, h[j - 1] - GAP_OPEN);
            int best = diagonal + scores[query->residues[j - 1] - 'A'];
            best = MAX(best, 0);
            best = MAX(best, e[j]);
            best = MAX(best, f);
            diagonal = h[j];
            h[j] = best;
            if (best > hit->score) {
                hit->score = best;
                hit->query_end = j;
                hit->subject_end = i;
            }
        }
    }
    free(h);
    free(e);
}

static int by_score(const void *a, const void *b)
{
    const struct hit *x = a, *y = b;
    return x->score != y->score ? y->score - x->score : x->index - y->index;
}

int main(void)
{
    for (int a = 0; a < 20; a++)
        for (int b = 0; b <= a; b++)
            substitution[a][b] = substitution[b][a] =
                a == b ? 4 + random_below(6) : random_below(6) - 4;

    struct sequence query = random_protein(QUERY_LEN);
    struct sequence *db = malloc(DB_SIZE * sizeof *db);
    struct hit *hits = malloc(DB_SIZE * sizeof *hits);
    for (int i = 0; i < DB_SIZE; i++) {
        db[i] = random_protein(QUERY_LEN / 2 + random_below(2 * QUERY_LEN));
        if (i % 17 == 3)
            memcpy(db[i].residues + 2, query.residues + random_below(QUERY_LEN / 2),
                   5 + random_below(QUERY_LEN / 4));
    }

    long cells = 0;
    for (int i = 0; i < DB_SIZE; i++) {
        hits[i].index = i;
        align(&query, &db[i], &hits[i]);
        cells += (long)query.length * db[i].length;
    }

    qsort(hits, DB_SIZE, sizeof *hits, by_score);
    unsigned check = 0;
    for (int i = 0; i < DB_SIZE; i++)
        check = check * 31 + hits[i].score + 7 * hits[i].query_end + 13 * hits[i].subject_end;
    for (int i = 0; i < 3; i++)
        printf("sequence %d scores %d\n", hits[i].index, hits[i].score);
    printf("%ld cells, checksum %08x\n", cells, check);

    for (int i = 0; i < DB_SIZE; i++)
        free(db[i].residues);
    free(db);
    free(hits);
    free(query.residues);
    return 0;
}
