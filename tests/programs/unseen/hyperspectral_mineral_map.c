/* Maps minerals in a hyperspectral scene: picks endmember spectra by
   orthogonal projection, then unmixes each pixel by non-negative least squares. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef SMALL
#define LINES 10
#define SAMPLES 10
#define BANDS 32
#else
#define LINES 240
#define SAMPLES 240
#define BANDS 160
#endif
#define NPIX (LINES * SAMPLES)
#define NEND 7

static float library[NEND][BANDS], endmember[NEND][BANDS];
static double gram[NEND][NEND];

static double inner(const float *a, const float *b)
{
   double s = 0.0;
   int k;
   for (k = 0; k < BANDS; k++) s += (double)a[k] * b[k];
   return s;
}

static void make_scene(float (*cube)[BANDS])
{
   unsigned long noise = 1;
   int e, k, p;

   for (e = 0; e < NEND; e++)
      for (k = 0; k < BANDS; k++) {
         double w = (double)k / BANDS, d = (w - (e + 0.7) / (NEND + 0.5)) / 0.04;
         library[e][k] = (0.45 + 0.2 * sin(2.5 * w + e)) * (1.0 - 0.6 * exp(-d * d));
      }
   for (p = 0; p < NPIX; p++) {
      double x = (double)(p % SAMPLES) / SAMPLES, y = (double)(p / SAMPLES) / LINES;
      double frac[NEND], total = 0.0;
      for (e = 0; e < NEND; e++) {
         frac[e] = exp(5.0 * sin((5 + e) * x + 2 * e) * cos((13 - e) * y + e));
         total += frac[e];
      }
      for (k = 0; k < BANDS; k++) {
         double r = 0.0;
         for (e = 0; e < NEND; e++) r += frac[e] * library[e][k];
         noise = (noise * 1103515245UL + 12345UL) & 0x7fffffffUL;
         cube[p][k] = r / total + 0.01 * (noise / 2147483648.0 - 0.5);
      }
   }
}

/* Takes the brightest residual pixel, projects it out and repeats. */
static void find_endmembers(float (*cube)[BANDS])
{
   float (*rest)[BANDS] = malloc(NPIX * sizeof *rest), axis[BANDS];
   int e, k, p;

   if (rest == NULL) exit(1);
   for (p = 0; p < NPIX; p++)
      for (k = 0; k < BANDS; k++) rest[p][k] = cube[p][k];
   for (e = 0; e < NEND; e++) {
      double top = -1.0;
      int pick = 0;
      for (p = 0; p < NPIX; p++) {
         double energy = inner(rest[p], rest[p]);
         if (energy > top) { top = energy; pick = p; }
      }
      for (k = 0; k < BANDS; k++) {
         endmember[e][k] = cube[pick][k];
         axis[k] = rest[pick][k] / sqrt(top);
      }
      for (p = 0; p < NPIX; p++) {
         float along = inner(rest[p], axis);
         for (k = 0; k < BANDS; k++) rest[p][k] -= along * axis[k];
      }
   }
   free(rest);
}

/* Coordinate descent. Returns the RMS residual. */
static double unmix(const float *pixel, double *a)
{
   double b[NEND], sse = 0.0;
   int e, f, k, sweep;

   for (e = 0; e < NEND; e++) {
      b[e] = inner(pixel, endmember[e]);
      a[e] = 1.0 / NEND;
   }
   for (sweep = 0; sweep < 60; sweep++) {
      double change = 0.0;
      for (e = 0; e < NEND; e++) {
         double g = b[e], old = a[e];
         for (f = 0; f < NEND; f++) g -= gram[e][f] * a[f];
         a[e] = fmax(0.0, old + g / gram[e][e]);
         change += fabs(a[e] - old);
      }
      if (change < 1e-3) break;
   }
   for (k = 0; k < BANDS; k++) {
      double r = pixel[k];
      for (e = 0; e < NEND; e++) r -= a[e] * endmember[e][k];
      sse += r * r;
   }
   return sqrt(sse / BANDS);
}

int main(void)
{
   float (*cube)[BANDS] = malloc(NPIX * sizeof *cube);
   double (*abundance)[NEND] = malloc(NPIX * sizeof *abundance);
   double residual = 0.0, check = 0.0;
   int cover[NEND] = {0}, e, f, p;

   if (cube == NULL || abundance == NULL) exit(1);
   make_scene(cube);
   find_endmembers(cube);
   for (e = 0; e < NEND; e++)
      for (f = 0; f < NEND; f++) gram[e][f] = inner(endmember[e], endmember[f]);
   for (p = 0; p < NPIX; p++) residual += unmix(cube[p], abundance[p]);

   for (p = 0; p < NPIX; p++) {
      int major = 0;
      for (e = 0; e < NEND; e++) {
         if (abundance[p][e] > abundance[p][major]) major = e;
         check += (e + 1) * abundance[p][e];
      }
      cover[major]++;
   }
   printf("cover %%:");
   for (e = 0; e < NEND; e++) printf(" %.1f", 100.0 * cover[e] / NPIX);
   printf("\nmean residual %.6f\nchecksum %.4f\n", residual / NPIX, check);
   free(cube);
   free(abundance);
   return 0;
}
