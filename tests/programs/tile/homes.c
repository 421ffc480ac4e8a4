/* Data of each kind that the homing planner tells apart; -DCASE=name picks a function. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef ROWS
#define ROWS 512
#endif
enum { COLUMNS = 2048, SWEEPS = 40 };

static uint32_t field[ROWS][COLUMNS];
static uint32_t workspace[300];
static uint32_t results[ROWS];

static uint32_t mix(uint32_t value)
{
    return (value ^ value >> 13) * 0x85ebca6bu + 1;
}

static uint32_t sum_of(const uint32_t *values, int count, int step)
{
    uint32_t sum = 0;
    for (int i = 0; i < count; i += step)
        sum = mix(sum + values[i]);
    return sum;
}

static uint32_t sample(const uint8_t *bytes, int count)
{
    uint32_t sum = 0;
    for (int at = 0; at < count; at += 1023)
        sum = mix(sum + bytes[at]);
    return sum;
}

uint32_t swept_again_and_again(void)
{
    uint32_t *offsets = calloc(ROWS * COLUMNS, sizeof *offsets), seed = 1;
    for (int sweep = 0; sweep < SWEEPS; sweep++, seed = mix(seed + field[0][0]))
        for (int row = 0; row < ROWS; row++)
            for (int column = 0; column < COLUMNS; column += 16)
                field[row][column] += offsets[row * COLUMNS + column] += seed ^ (row + column);
    seed = sum_of(offsets, ROWS * COLUMNS, 1008) + sum_of(field[0], ROWS * COLUMNS, 1008);
    free(offsets);
    return seed;
}

/* Only `filled` may lose what it held, and then only in the rows that are written. */
uint32_t filled_and_not_read(void)
{
    enum { WIDTH = 4 * COLUMNS, BYTES = ROWS * WIDTH };
    uint8_t *filled = calloc(BYTES, 1);
    uint8_t *gapped = malloc(BYTES), *updated = malloc(BYTES);
    for (int at = 0, seed = 1; at < BYTES; at += 1023, seed = seed * 5 & 255)
        filled[at] = gapped[at] = updated[at] = seed;
    for (int row = 21; row < ROWS - 21; row++)
        for (int column = 0; column < WIDTH; column++)
            filled[row * WIDTH + column] = row + column;
    uint32_t sum = sample(filled, BYTES);
    for (int row = 0; row < ROWS; row++)
        for (int column = 0; column < WIDTH; column += 8)
            gapped[row * WIDTH + column] = row + column;
    sum += sample(gapped, BYTES);
    for (int row = 0; row < ROWS; row++) {
        uint8_t kept = updated[row * WIDTH + (1023 - row * WIDTH % 1023)];
        for (int column = 0; column < WIDTH; column++)
            updated[row * WIDTH + column] = kept + column;
    }
    return sum + sample(updated, BYTES);
}

/* All threads read the same row at the same time, which one home could not serve. */
uint32_t filled_and_transposed(void)
{
    for (int row = 0; row < ROWS; row++)
        for (int column = 0; column < COLUMNS; column++)
            field[row][column] = row + column;
    uint32_t sum = sum_of(field[0], ROWS * COLUMNS, 1008);
    for (int column = 0; column < ROWS; column++)
        for (int row = 0; row < ROWS; row++)
            results[column] = mix(results[column] + field[row][4 * column]);
    return sum + sum_of(results, ROWS, 1);
}

uint32_t scratch_of_each_thread(void)
{
    static uint32_t *kept[ROWS];
    for (int row = 0; row < ROWS; row++) {
        for (int i = 0; i < 300; i++)
            workspace[i] = mix(row + i);
        uint32_t *passing = malloc((1000 + row * 40) * sizeof *passing);
        uint32_t *zeroed = calloc(100, sizeof *zeroed);
        for (int i = 0; i < 1000; i++)
            passing[i] = workspace[(i * 7 + row) % 300] + zeroed[i % 100]++;
        results[row] = sum_of(passing, 1000, 1);
        free(passing);
        free(zeroed);
    }
    for (int row = 0; row < ROWS; row++) {
        uint32_t *lasting = malloc(200 * sizeof *lasting);
        for (int i = 0; i < 200; i++)
            lasting[i] = mix(results[row] + i);
        kept[row] = lasting;
    }
    uint32_t sum = 0;
    for (int row = 0; row < ROWS; row++) {
        sum = mix(sum + kept[row][199]);
        free(kept[row]);
    }
    return sum;
}

uint32_t array_on_a_stack(void)
{
    uint32_t cells[100000], seed = 1;
    for (int i = 0; i < 100000; i++)
        cells[i] = i;
    for (int sweep = 0; sweep < SWEEPS; sweep++, seed = mix(seed + cells[0]))
        for (int i = 0; i < 100000; i++)
            cells[i] = mix(cells[i] + seed);
    return sum_of(cells, 100000, 97);
}

uint32_t table_on_a_stack(void)
{
    uint32_t table[4096];
    table[0] = 1;
    for (int i = 1; i < 4096; i++)
        table[i] = mix(table[i - 1]);
    for (int row = 0; row < ROWS; row++)
        for (int column = 0; column < COLUMNS; column += 8)
            field[row][column] = table[mix(row * COLUMNS + column) >> 20];
    return sum_of(field[0], ROWS * COLUMNS, 1008);
}

/* The goto keeps this out of its caller's loop, so that its own loop runs inside a piece. */
static uint32_t look_up(uint32_t seed)
{
    uint32_t table[512], (*rows)[512] = malloc(ROWS * sizeof *rows);
again:
    table[0] = seed;
    for (int i = 1; i < 512; i++)
        table[i] = mix(table[i - 1]);
    for (int row = 0; row < ROWS; row++)
        for (int column = 0; column < 512; column += 128)
            rows[row][column] = table[(row * 7 + column) * 2654435761u >> 23];
    if (seed < 5) {
        seed += 100;
        goto again;
    }
    seed = rows[5][0];
    free(rows);
    return seed;
}

uint32_t table_of_each_call(void)
{
#pragma weft parallel
    for (int call = 0; call < 40; call++)
        results[call] = look_up(call);
    return sum_of(results, 40, 1) + look_up(1);
}

int main(void)
{
    printf("%08x\n", (unsigned)CASE());
    return 0;
}
