/* Loops that are cut as one range with the loop inside, and serial loops that start early. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { ROWS = 13, COLUMNS = 70, RECORDS = 100, SLOT = 32 };

static uint32_t grid[ROWS + 2][COLUMNS];
static uint32_t cells[RECORDS * SLOT * 2];
static int lengths[RECORDS];
static volatile int unknown_columns = 41, no_columns = -3;

static uint32_t mix(uint32_t value)
{
    for (int round = 0; round < 5 + (int)(value & 7); round++)
        value = (value ^ value >> 13) * 0x85ebca6bu + 1;
    return value;
}

static uint32_t collapsing(int columns)
{
    uint32_t sum = 0;
    for (int row = -1; row < ROWS - 1; row++) { /* collapse */
        uint32_t seed = row * 7u;
        for (int column = 3; column < columns; column++)
            sum += grid[row + 2][column] = mix(seed + column);
    }
    return sum;
}

static void row_reads_itself_first(void)
{
    for (int row = 0; row < ROWS; row++) { /* whole rows */
        uint32_t first = grid[row][4];
        for (int column = 0; column < COLUMNS; column++)
            grid[row][column] = mix(first + column);
    }
}

static void row_has_a_sum(void)
{
    for (int row = 0; row < ROWS; row++) { /* whole rows */
        uint32_t sum = 0;
        for (int column = 0; column < COLUMNS; column++)
            grid[row][column] = sum += mix(grid[row][column]);
    }
}

static void rows_differ_in_length(void)
{
    for (int row = 0; row < ROWS; row++) /* whole rows */
        for (int column = 0; column < 5 * row; column++)
            grid[row][column] += mix(row + column);
}

static void row_ends_early(void)
{
    for (int row = 0; row < ROWS; row++) /* whole rows */
        for (int column = 0; column < COLUMNS; column++) {
            if (grid[row][column] % 29 == 0)
                break;
            grid[row][column] = mix(grid[row][column]);
        }
}

static void row_starts_with_a_store(void)
{
    for (int row = 0; row < ROWS; row++) { /* whole rows */
        lengths[row] += row;
        for (int column = 0; column < COLUMNS; column++)
            grid[row][column] ^= mix(column);
    }
}

static void column_reads_the_next(void)
{
    for (int row = 0; row < ROWS; row++) /* whole rows */
        for (int column = 0; column < COLUMNS - 1; column++)
            grid[row][column] += mix(grid[row][column + 1]);
}

static uint32_t flat_consumer(uint32_t sum)
{
    for (int record = 0; record < RECORDS; record++)
        for (int i = 0; i < SLOT; i++)
            cells[record * SLOT + i] = mix(record * 100 + i + sum);
    sum = sum * 3 + 1;
    for (int i = 5; i < RECORDS * SLOT - 1; i++) /* overlap */
        sum = sum * 31 + cells[i] + cells[i + 1];
    return sum;
}

/* Some lengths reach into later slots, whose iterations must be waited for. */
static uint32_t records_of_any_length(uint32_t sum)
{
    for (int record = 0; record < RECORDS; record++) {
        for (int i = 0; i < SLOT; i++)
            cells[record * SLOT + i] = mix(record + i * 999);
        lengths[record] = record % 17 == 3 ? 20 * SLOT : record % SLOT;
    }
    for (int record = 0; record < RECORDS; record++) /* overlap */
        for (int i = 0; i < lengths[record]; i++)
            sum = sum * 31 + cells[record * SLOT + i];
    return sum;
}

static uint32_t changed_between(uint32_t sum)
{
    for (int record = 0; record < RECORDS; record++)
        cells[record] = mix(record);
    cells[1] = 7;
    for (int record = 0; record < RECORDS; record++) /* waits */
        sum = sum * 31 + cells[record];
    return sum;
}

static uint32_t consumer_stores(uint32_t sum)
{
    for (int record = 0; record < RECORDS; record++)
        cells[record] = mix(record + sum);
    for (int record = 0; record < RECORDS; record++) /* waits */
        cells[record] = sum = sum * 31 + cells[record];
    return sum + cells[RECORDS / 2];
}

static uint32_t filled_from_the_end(uint32_t sum)
{
    for (int record = 0; record < RECORDS; record++)
        cells[RECORDS - 1 - record] = mix(record + sum);
    for (int record = 0; record < RECORDS; record++) /* waits */
        sum = sum * 31 + cells[record];
    return sum;
}

static uint32_t read_by_another_name(uint32_t sum, const uint32_t *ahead)
{
    for (int record = 0; record < RECORDS; record++)
        cells[record] = mix(record + sum);
    for (int record = 0; record < RECORDS; record++) /* waits */
        sum = sum * 31 + ahead[record];
    return sum;
}

/* Only the exit keeps the consumer from dividing by zero. */
static uint32_t divides_after_a_check(uint32_t sum)
{
    for (int record = 0; record < RECORDS; record++)
        cells[record] = mix(record + sum) % 7;
    for (int record = 0; record < RECORDS; record++)
        if (!cells[record])
            return record;
    for (int record = 0; record < RECORDS; record++) /* waits */
        sum = sum * 31 / cells[record];
    return sum;
}

/* The last record's verdict is all that keeps the first one's consumer off a page that faults. */
static int guarded_by_an_exit(const uint32_t *table, int reach)
{
    uint32_t sum = 0;
    for (int record = 0; record < RECORDS; record++)
        lengths[record] =
            record == RECORDS - 1 && reach > 1024 ? -1 : (int)(mix(record) & 1) + reach;
    for (int record = 0; record < RECORDS; record++)
        if (lengths[record] < 0)
            return -1;
    for (int record = 0; record < RECORDS; record++) /* overlap */
        for (int i = 0; i < lengths[record]; i++)
            sum = sum * 31 + table[i] + i;
    return (int)(sum >> 1);
}

int main(void)
{
    char *pages = aligned_alloc(4096, 8192);
    for (int i = 0; i < 4096; i++)
        pages[i] = (char)i;
    mprotect(pages + 4096, 4096, PROT_NONE);
    printf("%u\n", collapsing(unknown_columns));
    printf("%u\n", collapsing(no_columns));
    row_reads_itself_first();
    row_has_a_sum();
    rows_differ_in_length();
    row_ends_early();
    row_starts_with_a_store();
    column_reads_the_next();
    for (int row = 0; row < ROWS + 2; row++)
        printf("%u %u %u %d\n", grid[row][4], grid[row][40], grid[row][COLUMNS - 1], lengths[row]);
    printf("%u\n", flat_consumer(unknown_columns));
    printf("%u\n", records_of_any_length(unknown_columns));
    printf("%u\n", changed_between(unknown_columns));
    printf("%u\n", consumer_stores(unknown_columns));
    printf("%u\n", filled_from_the_end(unknown_columns));
    printf("%u\n", read_by_another_name(unknown_columns, cells + unknown_columns));
    printf("%u\n", divides_after_a_check(unknown_columns));
    printf("%d\n", guarded_by_an_exit((uint32_t *)pages, unknown_columns));
    printf("%d\n", guarded_by_an_exit((uint32_t *)pages, 30 * unknown_columns));
    return 0;
}
