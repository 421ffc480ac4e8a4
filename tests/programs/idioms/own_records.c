/* Iterations that keep to one record each, in its arrays or through calls that cannot be inlined. */
#include "common.h"

enum { BOARDS = 300, CELLS = 12 };

struct board {
    int used;
    long visits;
    struct board *partner;
    unsigned char cells[CELLS];
};

static struct board boards[BOARDS + 1];
static long all_visits;

static void flip(struct board *board, int at)
{
    board->cells[at] ^= (unsigned char)(at + board->used);
}

static int search(struct board *board, int depth, long *visits, struct board *best)
{
    int found = board->cells[depth] % 3;
    ++*visits;
    if (best && found == 2)
        *best = *board;
    for (int side = 0; depth && side < 2; side++) {
        flip(board, depth);
        found += search(board, depth - 1, visits, best);
    }
    return found;
}

/* Each of these leaves its record, at the bottom of the recursion. */
#define SEARCH(name, at_the_bottom)                                                                \
    static int name(struct board *board, int depth)                                                \
    {                                                                                              \
        flip(board, depth);                                                                        \
        if (depth == 0)                                                                            \
            return at_the_bottom;                                                                  \
        return name(board, depth - 1) * 3 % 1009 + name(board, depth / 2);                         \
    }
SEARCH(to_the_next, board[1].cells[3]++)
SEARCH(to_the_partner, board->partner->cells[1] += board->cells[2])
SEARCH(to_the_total, (all_visits = all_visits * 3 % 1013 + 1))
SEARCH(to_the_first, boards[BOARDS / 2].cells[4])
SEARCH(by_a_call, (flip(board + 1, 5), board->cells[5]))

static int moves_on(struct board *board, int depth)
{
    if (depth == 0)
        board++;
    flip(board, 7);
    return depth ? moves_on(board, depth - 1) * 3 % 1009 + moves_on(board, depth / 2) : board->cells[7];
}

struct series {
    int length;
    unsigned terms[2]; /* and as many more as were allocated */
};

static unsigned recall(const struct series *series, int at, int depth)
{
    return depth ? recall(series, at, depth - 1) * 3 + recall(series, at / 2, depth / 2)
                 : series->terms[at];
}

static void extends_a_series(int length)
{
    struct series *series = allocate(sizeof *series + length * sizeof(unsigned));
    for (int i = 2; i < length; i++) /* serial */
        series->terms[i] = recall(series, i - 1, CELLS) + i;
    show("series", series->terms, length * sizeof(unsigned));
    free(series);
}

static void show_boards(long total)
{
    for (int i = 0; i <= BOARDS; i++)
        for (int k = 0; k < CELLS; k++)
            total = (total * 31 + boards[i].cells[k] + boards[i].visits) % 1000000007;
    printf("%ld\n", total);
}

int main(void)
{
    int count = size(BOARDS);
    long total = 0;
    for (int i = 0; i <= BOARDS; i++)
        boards[i] = (struct board){ 5 + i % 7, 0, &boards[i * 7 % BOARDS], { (unsigned char)i, 1, 2 } };

    for (int i = 0; i < count; i++) /* parallel */
        total += search(&boards[i], CELLS - 2, &boards[i].visits, NULL);
    show_boards(total);
    for (int i = 0; i < count; i++) { /* parallel */
        long sum = 0;
        for (int round = 0; round < 200; round++)
            for (int k = 0; k < boards[i].used; k++)
                sum = (sum * 7 + boards[i].cells[k]) % 10007;
        boards[i].visits = sum;
    }
    show_boards(0);

    for (int i = 0; i < count; i++) /* serial */
        total += search(&boards[i], CELLS - 2, &boards[i].visits, &boards[i + 1]);
    show_boards(total);
    for (int i = 0; i < count; i++) /* serial */
        total += to_the_next(&boards[i], CELLS - 1);
    show_boards(total);
    for (int i = 0; i < count; i++) /* serial */
        total += to_the_partner(&boards[i], CELLS - 1);
    show_boards(total);
    for (int i = 0; i < count; i++) /* serial */
        total += to_the_total(&boards[i], CELLS - 1);
    show_boards(total);
    for (int i = 0; i < count; i++) /* serial */
        total += to_the_first(&boards[i], CELLS - 1);
    show_boards(total);
    for (int i = 0; i < count; i++) /* serial */
        total += by_a_call(&boards[i], CELLS - 1);
    show_boards(total);
    for (int i = 0; i < count; i++) /* serial */
        total += moves_on(&boards[i], CELLS - 1);
    show_boards(total);
    extends_a_series(count);
}
