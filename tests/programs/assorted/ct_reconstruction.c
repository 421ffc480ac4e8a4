/* Simulates a parallel-beam CT scan of the Shepp-Logan head phantom and
   reconstructs the slice by filtered back-projection. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define PI 3.14159265358979323846

#ifdef SMALL
#define SIZE  56
#define VIEWS 48
#else
#define SIZE  352
#define VIEWS 360
#endif

/* density, half axes, centre, tilt in degrees */
static const double ellipses[10][6] = {
  { 1.0, .69,   .92,   0,     0,      0},
  {-0.8, .6624, .874,  0,    -.0184,  0},
  {-0.2, .11,   .31,   .22,   0,    -18},
  {-0.2, .16,   .41,  -.22,   0,     18},
  { 0.1, .21,   .25,   0,     .35,    0},
  { 0.1, .046,  .046,  0,     .1,     0},
  { 0.1, .046,  .046,  0,    -.1,     0},
  { 0.1, .046,  .023, -.08,  -.605,   0},
  { 0.1, .023,  .023,  0,    -.606,   0},
  { 0.1, .023,  .046,  .06,  -.605,   0}
};

static void
draw_phantom (int n, float img[n][n])
{
  for (int e = 0; e < 10; e++)
    {
      const double *p = ellipses[e];
      double c = cos (p[5] * PI / 180), s = sin (p[5] * PI / 180);
      for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
          {
            double x = (2.0 * j + 1) / n - 1 - p[3];
            double y = 1 - (2.0 * i + 1) / n - p[4];
            double u = (x * c + y * s) / p[1], v = (y * c - x * s) / p[2];
            if (u * u + v * v <= 1)
              img[i][j] += p[0];
          }
    }
}

static float
bilinear (int n, float img[n][n], float x, float y)
{
  if (x < 0 || y < 0 || x >= n - 1 || y >= n - 1)
    return 0;
  int j = (int) x, i = (int) y;
  float a = x - j, b = y - i;
  return (1 - b) * ((1 - a) * img[i][j] + a * img[i][j + 1])
    + b * ((1 - a) * img[i + 1][j] + a * img[i + 1][j + 1]);
}

static void
project (int n, int views, int dets, float img[n][n], float sino[views][dets])
{
  float mid = (n - 1) / 2.0f;
  for (int v = 0; v < views; v++)
    {
      float c = cos (PI * v / views), s = sin (PI * v / views);
      for (int d = 0; d < dets; d++)
        {
          float t = d - (dets - 1) / 2.0f, sum = 0;
          for (int k = -n / 2; k <= n / 2; k++)
            sum += bilinear (n, img, mid + t * c - k * s, mid + t * s + k * c);
          sino[v][d] = sum;
        }
    }
}

static void
ramp_filter (int views, int dets, float sino[views][dets])
{
  float kernel[dets], line[dets];
  for (int k = 0; k < dets; k++)
    kernel[k] = -2 / (PI * PI * (4.0 * k * k - 1));

  for (int v = 0; v < views; v++)
    {
      for (int d = 0; d < dets; d++)
        {
          line[d] = 0;
          for (int k = 0; k < dets; k++)
            line[d] += sino[v][k] * kernel[abs (d - k)];
        }
      for (int d = 0; d < dets; d++)
        sino[v][d] = line[d];
    }
}

static void
back_project (int n, int views, int dets, float sino[views][dets], float out[n][n])
{
  float mid = (n - 1) / 2.0f, weight = PI / views;
  for (int v = 0; v < views; v++)
    {
      float c = cos (PI * v / views), s = sin (PI * v / views);
      for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
          {
            float t = (j - mid) * c + (i - mid) * s + (dets - 1) / 2.0f;
            int d = (int) floorf (t);
            if (d >= 0 && d < dets - 1)
              out[i][j] += weight * (sino[v][d] + (t - d) * (sino[v][d + 1] - sino[v][d]));
          }
    }
}

int
main (void)
{
  int n = SIZE, views = VIEWS, dets = n * 3 / 2;
  float (*phantom)[n] = calloc (n, sizeof *phantom);
  float (*slice)[n] = calloc (n, sizeof *slice);
  float (*sino)[dets] = calloc (views, sizeof *sino);
  if (!phantom || !slice || !sino)
    return 1;

  draw_phantom (n, phantom);
  project (n, views, dets, phantom, sino);
  ramp_filter (views, dets, sino);
  back_project (n, views, dets, sino, slice);

  double err = 0, checksum = 0;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      {
        double d = slice[i][j] - phantom[i][j];
        err += d * d;
        checksum += slice[i][j] * (1.0 + (3 * i + j) % 19);
      }
  printf ("%d x %d slice from %d views\n", n, n, views);
  printf ("rms error %.6f, centre density %.5f\n", sqrt (err) / n, slice[n / 2][n / 2]);
  printf ("checksum %.5f\n", checksum);
  free (phantom);
  free (slice);
  free (sino);
  return 0;
}
