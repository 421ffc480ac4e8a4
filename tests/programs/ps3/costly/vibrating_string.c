/* Short steps over small arrays, which can stay in the local stores from one step to the next. */
#include <stdio.h>

#define COUNT 60000
#define STEPS 200

static int position[COUNT], velocity[COUNT];

int main(void)
{
    for (int i = 0; i < COUNT; i++)
        position[i] = i % 1000 * (i % 777);
    for (int step = 0; step < STEPS; step++) {
        for (int i = 1; i < COUNT - 1; i++)
            velocity[i] += (position[i - 1] + position[i + 1] - 2 * position[i]) >> 2;
        for (int i = 1; i < COUNT - 1; i++)
            position[i] += velocity[i] >> 1;
    }
    printf("%d %d\n", position[COUNT / 3], velocity[COUNT - 99]);
    return 0;
}
