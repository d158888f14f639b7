% Prints a digest of each of some results.
show = @(name, x) printf("%s %s\n", name, hash("md5", char(typecast(x(:)', "uint8"))));
rand("state", 1);
a = rand(120);
assert(norm(a * (a \ a(:, 1)) - a(:, 1)) < 1e-10);
show("solve", inv(a));
show("product", a * a);
show("svd", svd(a(:, 1:40)));
show("eig", abs(eig(a(1:30, 1:30))));
show("expm", expm(a(1:30, 1:30) / 10));
show("functions", [exp(a), log(a), cos(a), a .^ 0.3]);
