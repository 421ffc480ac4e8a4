/* Tests points against a polygon by counting crossings. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
typedef struct {
    float x, y;
} Point;
static bool inside(const Point *polygon, int corners, Point p)
{
    bool in = false;
    for (int i = 0, j = corners - 1; i < corners; j = i++)
        if ((polygon[i].y > p.y) != (polygon[j].y > p.y) &&
            p.x < (polygon[j].x - polygon[i].x) * (p.y - polygon[i].y) /
                          (polygon[j].y - polygon[i].y) +
                      polygon[i].x)
            in = !in;
    return in;
}
int main(int argc, char **argv)
{
    int corners = 47 + argc, n = 60000, total = 0;
    Point *polygon = malloc(corners * sizeof *polygon), *points = malloc(n * sizeof *points);
    bool *hit = malloc(n);
    for (int i = 0; i < corners; i++)
        polygon[i] =
            (Point){ i < 24 ? i * 4 : (47 - i) * 4, i < 24 ? 30 - i * i % 23 : 60 + i * 7 % 31 };
    for (int i = 0; i < n; i++)
        points[i] = (Point){ i * 37 % 1009 / 10.f, i * 91 % 997 / 10.f };
    for (int i = 0; i < n; i++)
        hit[i] = inside(polygon, corners, points[i]);
    for (int i = 0; i < n; i++)
        total += hit[i];
    printf("%d\n", total);
}
