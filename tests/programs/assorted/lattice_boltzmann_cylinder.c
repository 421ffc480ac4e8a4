/* D2Q9 lattice Boltzmann (BGK) flow past a cylinder in a channel,
 * with drag and lift found by momentum exchange. */
#include <stdio.h>
#include <stdlib.h>
#include <math.h>

#ifdef SMALL
#define NX 60
#define NY 24
#define NSTEPS 60
#else
#define NX 320
#define NY 96
#define NSTEPS 700
#endif
#define Q 9
#define IDX(x,y,k) ((((y)*NX)+(x))*Q+(k))

const int cx[Q]  = { 0, 1, 0,-1, 0, 1,-1,-1, 1 };
const int cy[Q]  = { 0, 0, 1, 0,-1, 1, 1,-1,-1 };
const int opp[Q] = { 0, 3, 4, 1, 2, 7, 8, 5, 6 };
const double w[Q] = { 4./9, 1./9, 1./9, 1./9, 1./9, 1./36, 1./36, 1./36, 1./36 };

double *f, *fnew;
char *solid;      /* 0 fluid, 1 wall, 2 cylinder */
double omega, umax = 0.08;
double drag, lift;

double feq(int k, double rho, double ux, double uy)
{
   double cu = 3.0*(cx[k]*ux + cy[k]*uy);
   return w[k]*rho*(1.0 + cu + 0.5*cu*cu - 1.5*(ux*ux + uy*uy));
}

double inflow(int y)
{
   double s = y/(NY-1.0);
   return 4.0*umax*s*(1.0-s);
}

void moments(const double *cell, double *rho, double *ux, double *uy)
{
   int k;
   *rho = *ux = *uy = 0.0;
   for (k = 0; k < Q; k++) {
      *rho += cell[k];
      *ux  += cx[k]*cell[k];
      *uy  += cy[k]*cell[k];
   }
   *ux /= *rho;
   *uy /= *rho;
}

void setup(void)
{
   int x, y, k;
   double r = NY/9.0, nu = umax*2.0*r/(NY*0.8);

   omega = 1.0/(3.0*nu + 0.5);
   for (y = 0; y < NY; y++)
      for (x = 0; x < NX; x++) {
         double dx = x - NX/5.0, dy = y - NY/2.0 - 1.3;
         solid[y*NX+x] = (y == 0 || y == NY-1) ? 1 : (dx*dx + dy*dy < r*r) ? 2 : 0;
         for (k = 0; k < Q; k++)
            f[IDX(x,y,k)] = fnew[IDX(x,y,k)] = feq(k, 1.0, inflow(y), 0.0);
      }
}

void collide(void)
{
   int x, y, k;
   double rho, ux, uy;

   for (y = 0; y < NY; y++)
      for (x = 0; x < NX; x++) {
         if (solid[y*NX+x]) continue;
         moments(&f[IDX(x,y,0)], &rho, &ux, &uy);
         for (k = 0; k < Q; k++)
            f[IDX(x,y,k)] += omega*(feq(k, rho, ux, uy) - f[IDX(x,y,k)]);
      }
}

void stream(void)
{
   int x, y, k;

   drag = lift = 0.0;
   for (y = 1; y < NY-1; y++)
      for (x = 1; x < NX-1; x++) {
         if (solid[y*NX+x]) continue;
         for (k = 0; k < Q; k++) {
            int xs = x - cx[k], ys = y - cy[k];
            if (!solid[ys*NX+xs]) {
               fnew[IDX(x,y,k)] = f[IDX(xs,ys,k)];
            } else {
               double back = f[IDX(x,y,opp[k])];
               fnew[IDX(x,y,k)] = back;
               if (solid[ys*NX+xs] == 2) {
                  drag -= 2.0*cx[k]*back;
                  lift -= 2.0*cy[k]*back;
               }
            }
         }
      }
}

void open_ends(void)
{
   int y, k;
   double rho, ux, uy;

   for (y = 1; y < NY-1; y++) {
      moments(&fnew[IDX(1,y,0)], &rho, &ux, &uy);
      for (k = 0; k < Q; k++) fnew[IDX(0,y,k)] = feq(k, rho, inflow(y), 0.0);
      moments(&fnew[IDX(NX-2,y,0)], &rho, &ux, &uy);
      for (k = 0; k < Q; k++) fnew[IDX(NX-1,y,k)] = feq(k, 1.0, ux, uy);
   }
}

int main(void)
{
   int t, i;
   double *tmp, rho, ux, uy, mass = 0, peak = 0, check = 0;

   f = malloc(sizeof(double)*NX*NY*Q);
   fnew = malloc(sizeof(double)*NX*NY*Q);
   solid = malloc(NX*NY);
   if (!f || !fnew || !solid) return 1;
   setup();

   for (t = 1; t <= NSTEPS; t++) {
      collide();
      stream();
      open_ends();
      tmp = f; f = fnew; fnew = tmp;
      if (t % (NSTEPS/4) == 0)
         printf("step %4d  drag %.6f  lift %.6f\n", t, drag, lift);
   }

   for (i = 0; i < NX*NY; i++) {
      if (solid[i]) continue;
      moments(f + i*Q, &rho, &ux, &uy);
      mass += rho;
      peak = fmax(peak, sqrt(ux*ux + uy*uy));
      check += (rho + 10*ux + 20*uy)*(1 + i%13);
   }
   printf("mass %.6f  peak speed %.6f\n", mass, peak);
   printf("checksum %.10e\n", check);
   free(f); free(fnew); free(solid);
   return 0;
}
