// `pip install --user` puts every package in one folder. Each one's RECORD says which files are its own.
import { basename, dirname, join } from "node:path";
import { namesIn, textOf } from "./disk.js";

const normal = (name: string) => name.toLowerCase().replace(/[-_.]+/g, "_");

/** The entries of site-packages that a script in `BASE/bin` needs. Empty if pip did not put it there. */
export function userPackagesOf(script: string): string[] {
  const lib = join(dirname(dirname(script)), "lib");
  const sites = namesIn(lib)
    .filter((name) => /^python\d/.test(name))
    .map((name) => join(lib, name, "site-packages"));
  return sites.flatMap((site) => {
    const all = namesIn(site).filter((name) => name.endsWith(".dist-info"));
    const filesOf = (info: string) =>
      textOf(join(site, info, "RECORD"))
        .split("\n")
        .map((line) => line.replace(/^"|"?,.*/gs, ""));
    const byName = new Map(all.map((info) => [normal(info.replace(/-.*/, "")), info]));
    const needed = new Set(
      all.filter((info) => filesOf(info).includes(`../../../bin/${basename(script)}`)),
    );
    for (const info of needed) {
      // Those of an extra count too, if they are installed: nothing says which extras were asked for.
      const required = textOf(join(site, info, "METADATA")).matchAll(
        /^Requires-Dist: *([\w.-]+)(.*)/gm,
      );
      for (const [, name = "", rest = ""] of required) {
        const other = byName.get(normal(name));
        if (other && !/extra *== *.(?:dev|docs?|test|lint)/.test(rest)) needed.add(other);
      }
    }
    const tops = new Set([...needed].flatMap(filesOf).map((file) => file.replace(/\/.*/s, "")));
    return [...tops]
      .filter((top) => !/^(?:\.{0,2}|__pycache__)$/.test(top))
      .map((top) => join(site, top));
  });
}
