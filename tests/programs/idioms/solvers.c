/* Iterations that run a small solver each, in scratch that is filled on the way to its reads. */
#include "common.h"

enum { N = 96 };

struct decoder {
    float input[N], guess[N], next[N];
    unsigned char hard[N];
};

static unsigned char links[N];

static int decode(struct decoder *state)
{
    int rounds = 0, wrong;
    for (int i = 0; i < N; i++)
        state->guess[i] = state->input[links[i]];
    do {
        wrong = 0;
        for (int i = 0; i < N; i++)
            state->next[i] = 0.6f * state->guess[i] + 0.1f * state->input[i];
        for (int i = 0; i < N; i++) {
            state->guess[links[i]] = state->next[links[N - 1 - i]];
            state->hard[i] = state->next[i] > 0.5f;
            wrong += state->hard[i];
        }
    } while (++rounds < 9 && wrong);
    return rounds;
}

static float spare[N], stale[N], cut[N], late[N], kept[N];

static void fills_on_the_way(int count)
{
    long sums[5] = { 0 };
    for (int item = 0; item < count; item++) { /* parallel */
        for (int rest = item; rest > 3; rest /= 3) {
            for (int i = 0; i < N; i++)
                spare[i] = (float)(rest * i % 11);
            for (int i = 0; i < N; i++)
                sums[0] += (long)spare[links[i]] * i;
        }
    }
    /* The loop that fills it may not run at all. */
    for (int item = 0; item < count; item++) { /* serial */
        for (int rest = item % 7; rest > 3; rest /= 2)
            for (int i = 0; i < N; i++)
                stale[i] = (float)(item * i % 11);
        for (int i = 0; i < N; i++)
            sums[1] += (long)stale[links[i]] * i;
    }
    /* The filling may stop half-way. */
    for (int item = 0; item < count; item++) { /* serial */
        int rest = item;
        do {
            for (int i = 0; i < N; i++) {
                if (links[i] == item % 200)
                    break;
                cut[i] = (float)(rest * i % 11);
            }
            for (int i = 0; i < N; i++)
                sums[2] += (long)cut[links[i]] * i;
        } while ((rest /= 9) > 3);
    }
    /* The first round may leave before it fills. */
    for (int item = 0; item < count; item++) { /* serial */
        int rest = item;
        do {
            if (rest % 5 == 0)
                break;
            for (int i = 0; i < N; i++)
                late[i] = (float)(rest * i % 11);
        } while ((rest /= 9) > 3);
        for (int i = 0; i < N; i++)
            sums[3] += (long)late[links[i]] * i;
    }
    /* What the last filling leaves is printed. */
    for (int item = 0; item < count; item++) { /* serial */
        for (int rest = count / 3 - item; rest > 3; rest /= 3) {
            for (int i = 0; i < N; i++)
                kept[i] = (float)(rest * i % 11);
            for (int i = 0; i < N; i++)
                sums[4] += (long)kept[links[i]] * i;
        }
    }
    show("sums", sums, sizeof sums);
    show("kept", kept, sizeof kept);
}

/* The count of pairs goes on from one early exit to the next. */
static void counts_pairs(int count)
{
    long pairs = 5, near = 0;
    unsigned char steps = 250;
    for (int i = 0; i < count; i++) { /* parallel */
        for (int j = i + 1; j < count && (i ^ j) % 509; j++) {
            pairs++;
            if (i * j % 1009 == 1)
                break;
            near += links[j % N] == links[i % N];
            pairs += 2;
            steps -= 3;
        }
    }
    printf("pairs %ld %ld %d\n", pairs, near, steps);
}

static long best_few[500][4];

static void ranks(int count)
{
    for (int query = 0; query < 500; query++) { /* parallel */
        int used = 0;
        for (int item = 0; item < count; item++) {
            long score = (query + 3L) * item * item % 10007;
            if (used == 4 && score <= best_few[query][used - 1])
                continue;
            int at = used < 4 ? used++ : used - 1;
            for (; at > 0 && best_few[query][at - 1] < score; at--)
                best_few[query][at] = best_few[query][at - 1];
            best_few[query][at] = score;
        }
    }
    show("best", best_few, sizeof best_few);
}

/* With a `reach` beyond n, the product reads its own results. */
static void multiplies_in_one_block(int n, int reach)
{
    double *block = allocate(2 * n * sizeof *block), *from = block, *to = block + n;
    int *column = allocate(24 * n * sizeof *column), *length = allocate(n * sizeof *length);
    for (int i = 0; i < n; i++)
        from[i] = i % 13, to[i] = i % 5, length[i] = 20 + i % 5;
    for (int k = 0; k < 24 * n; k++)
        column[k] = (int)(k * 7919L % reach);
    for (int row = 0; row < n; row++) { /* parallel */
        double sum = 0;
        for (int k = 0; k < length[row]; k++)
            sum += from[column[24 * row + k]] / (k + 7);
        to[row] = sum;
    }
    show("product", block, 2 * n * sizeof *block);
    free(block), free(column), free(length);
}

static double worth[4][200][6];

/* With a `top` of 200, the last level reads past its plane, into the one that is being written. */
static void plans_ahead(int top)
{
    for (int week = 1; week < 4; week++)
        for (int level = 0; level < 200; level++) { /* parallel */
            for (int kind = 0; kind < 6; kind++) {
                double best = 0;
                for (int choice = 0; choice < 30; choice++) {
                    int next = (int)fmin(level + choice * 0.7, top);
                    double sum = choice % 7 + kind;
                    for (int other = 0; other < 6; other++)
                        sum += worth[week - 1][next][other] / (other + 5);
                    best = sum > best ? sum : best;
                }
                worth[week][level][kind] = best + level % 11;
            }
        }
    show("worth", worth, sizeof worth);
}

static long checks_its_block_late(int n)
{
    int *cells = malloc(n * sizeof *cells);
    int used = 0;
    if (!cells)
        exit(1);
    for (; used < n; used++)
        cells[used] = used ? cells[used / 2] * 3 % 1001 : n;
    long last = cells[used - 1];
    free(cells);
    return last;
}

int main(void)
{
    static struct decoder state;
    int count = size(3000), rounds = 0, ones = 0;
    for (int i = 0; i < N; i++)
        links[i] = (unsigned char)(i * 35 % N);
    for (int frame = 0; frame < count; frame++) { /* parallel */
        for (int i = 0; i < N; i++)
            state.input[i] = (float)((frame + 1) * i % 29) / 3;
        rounds += decode(&state);
        for (int i = 0; i < N; i++)
            ones += state.hard[i];
    }
    printf("decoded %d %d\n", rounds, ones);
    fills_on_the_way(count);
    counts_pairs(count);
    ranks(count);
    multiplies_in_one_block(count, count);
    multiplies_in_one_block(count, count + 1);
    plans_ahead(size(199));
    plans_ahead(size(200));
    long total = 0;
    for (int i = 0; i < count; i++) /* parallel */
        total += checks_its_block_late(i + 1);
    for (int i = 0; i < count; i++) { /* parallel */
        int *cells = calloc(i + 1, sizeof *cells);
        if (!cells)
            return 3;
        for (int k = 0; k <= i; k++)
            cells[k * 7 % (i + 1)] += cells[k / 2] % 5 + k;
        total += cells[i / 3];
        free(cells);
    }
    printf("total %ld\n", total);
}
