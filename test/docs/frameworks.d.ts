// As much of two frameworks as the recipes use. test/long/recipes.test.ts runs those on the real ones.

declare module 'express' {
  import type { RequestListener, Server } from 'node:http';

  interface Application {
    all(path: string, handler: RequestListener): Application;
    use(handler: RequestListener): Application;
    listen(port?: string | number): Server;
  }
  const express: { (): Application; json(): RequestListener };
  export default express;
}

declare module '@nestjs/common' {
  export function Module(metadata: object): ClassDecorator;
  export function Controller(prefix: string): ClassDecorator;
  export function All(path: string): MethodDecorator;
  export function Inject(token: string): ParameterDecorator;
  export function Req(): ParameterDecorator;
  export function Res(): ParameterDecorator;
}
