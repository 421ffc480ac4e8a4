/* Sorts each sensor's readings, and looks its quartiles up in a table of grades. */
#include <stdio.h>
#include <stdlib.h>

#define READINGS 48
#define GRADES 1000

struct sensor {
    int id;
    short readings[READINGS];
    int low, high;
};

static int thresholds[GRADES];

static void insertion_sort(short *values, int count)
{
    for (int i = 1; i < count; i++) {
        short value = values[i];
        int j = i;
        while (j > 0 && values[j - 1] > value) {
            values[j] = values[j - 1];
            j--;
        }
        values[j] = value;
    }
}

static int grade(int value)
{
    int low = 0, high = GRADES;
    while (low < high) {
        int middle = (low + high) / 2;
        if (thresholds[middle] < value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int main(void)
{
    const int count = 8000;
    struct sensor *sensors = calloc(count, sizeof *sensors);
    if (!sensors)
        return 1;
    for (int i = 0; i < GRADES; i++)
        thresholds[i] = i * i / 31;
    for (int i = 0; i < count; i++) {
        sensors[i].id = i;
        for (int k = 0; k < READINGS; k++)
            sensors[i].readings[k] = (i * 48u + k) * (i + k * 7u) * 2654435761u >> 17;
    }
    for (struct sensor *s = sensors; s < sensors + count; s++) {
        insertion_sort(s->readings, READINGS);
        s->low = grade(s->readings[READINGS / 4]);
        s->high = grade(s->readings[3 * READINGS / 4]);
    }
    int widest = 0;
    for (int i = 1; i < count; i++)
        if (sensors[i].high - sensors[i].low > sensors[widest].high - sensors[widest].low)
            widest = i;
    printf("sensor %d: %d to %d\n", sensors[widest].id, sensors[widest].low, sensors[widest].high);
    free(sensors);
    return 0;
}
