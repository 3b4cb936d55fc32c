/* The program that each layer is linked into, to prove that it needs no layer above it. */
int main(void)
{
    return 0;
}
