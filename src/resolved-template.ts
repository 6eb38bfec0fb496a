import type { BaseImage, Compute, TemplateFile, TrustEnvelope } from "./generated/types.js";

type With<T, Keys extends keyof T> = T & Required<Pick<T, Keys>>;

/** A template once it has inherited from its parents and taken the schema's defaults. */
export type ResolvedTemplate = With<TemplateFile, "runtime" | "status"> & {
  compute: With<Compute, "cpu" | "memoryMb" | "timeoutSeconds" | "estimatedHourlyCost">;
  trustEnvelope: With<
    TrustEnvelope,
    Exclude<keyof TrustEnvelope, "notes" | "allowedRequests" | "brokeredSecrets">
  >;
};

/** As the library gives it. For a Dockerfile, `source` is the name of the image that it builds. */
export type NamedTemplate = ResolvedTemplate & { baseImage?: With<BaseImage, "source"> };
